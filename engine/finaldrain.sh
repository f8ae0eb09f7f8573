#!/bin/sh
# Readies a sandbox for its final snapshot. $1 is the step, which is safe to repeat.
cd /
step=$1 hidden=/dev/shm/sandbar-credentials
shift

# An agent, a shell or a server works in the project. A provider's own daemon does not.
workers() {
	find /proc/[0-9]*/cwd -maxdepth 0 \( -lname "$1" -o -lname "$1/*" \) 2>/dev/null | sed 's/[^0-9]//g; /^1$/d'
}

case $step in
stop)
	for signal in TERM 0 0 0 0 0 HUP 0 0 0 0 KILL; do
		pids=$(workers "$1")
		[ -n "$pids" ] || break
		# shellcheck disable=SC2086
		kill "-$signal" $pids 2>/dev/null
		sleep 0.5
	done
	;;
hide)
	for file; do
		[ -e "$file" ] || continue
		(umask 077 && mkdir -p "$hidden${file%/*}") && rm -rf "$hidden$file" && mv "$file" "$hidden$file" || exit
	done
	;;
return)
	for file; do
		[ ! -e "$hidden$file" ] || [ -e "$file" ] || mv "$hidden$file" "$file" || exit
	done
	rm -rf "$hidden"
	;;
esac
