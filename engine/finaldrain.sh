#!/bin/sh
# Readies a sandbox for its final snapshot. $1 is the step, which is safe to repeat.
# hide reads the absolute paths of the credential files, one on each line.
cd /
step=$1 hidden=/dev/shm/sandbar-credentials
shift

# An agent, a shell or a server works in the project. A provider's own daemon does not.
workers() {
	find /proc/[0-9]*/cwd -maxdepth 0 \( -lname "$1" -o -lname "$1/*" \) 2>/dev/null | sed 's/[^0-9]//g; /^1$/d'
}

# A file that was written meanwhile is the newer one.
put_back() {
	[ ! -e "$hidden" ] || tar -x -z -P -p -f "$hidden" --skip-old-files || return
	rm -f "$hidden" "$hidden.new" "$hidden.list"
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
	# An attempt that was cut off may have hidden some already.
	put_back || exit
	umask 077
	while IFS= read -r file; do
		[ ! -e "$file" ] || printf '%s\0' "$file"
	done >"$hidden.list" || exit
	tar -c -z -P -f "$hidden.new" --null -T "$hidden.list" && mv "$hidden.new" "$hidden" && xargs -0 -r rm -rf <"$hidden.list"
	;;
return)
	put_back
	;;
esac
