#!/bin/sh
# What every script about a job needs. $dir is the job's folder.
# shellcheck disable=SC2154

now() { date -u +%Y-%m-%dT%H:%M:%S.%3NZ; }

# Sets $value to the first word of a file of the job, or to "-".
load() {
	value=
	{ read -r value _ <"$dir/$1"; } 2>/dev/null
	: "${value:=-}"
}

# The runner's command line names its job, unlike a zombie's or a reused pid's.
runner_lives() {
	load runner.pid
	{ read -r value <"/proc/$value/cmdline"; } 2>/dev/null
	case $value in *"${dir##*/}"*) return 0 ;; esac
	return 1
}

signal_group() {
	load pgid
	[ "$value" -gt 1 ] 2>/dev/null && kill "-$1" "-$value" 2>/dev/null
}

# Zombies take signals too, and stay for ever where nothing reaps orphans.
group_lives() {
	signal_group 0 && [ -n "$(cat /proc/[0-9]*/stat 2>/dev/null | sed -n "/) [^ZX] [0-9]* $value /p")" ]
}

# Waits about $1 seconds at most for the command in the other arguments to fail.
outlast() {
	ticks=$(($1 * 10 + 10))
	pause=0.01
	shift
	while "$@"; do
		[ "$((ticks -= 1))" -gt 0 ] || return 1
		sleep "$pause"
		[ "$((ticks % 10))" != 0 ] || pause=0.1
	done
}

# Starts a command that outlives this script, and returns once it has left this
# process group. It must close its output. Without setsid, the outer timeout takes it
# out of the group, and the inner one gives it back SIGINT.
detach() { : "$({ setsid -f "$@" || timeout 0 sh -c 'timeout 0 "$@" >/dev/null &' sh "$@"; } </dev/null 2>/dev/null)"; }

# Of all who try, one may run the job or bury it.
claim() {
	claimed=true
	set -C
	{ echo "$$" >"$dir/runner.pid"; } 2>/dev/null || claimed=false
	set +C
	"$claimed"
}

unstarted() { [ ! -s "$dir/started" ]; }

# Prints one line on the job, and sets $size and $running. The runner is looked at
# before its exit code, so that a job that ends in between does not seem lost.
report() {
	size=0 running=0 alive=0 cancelled=0 timed_out=0
	if unstarted; then
		echo "${dir##*/} missing"
		return
	fi
	! runner_lives || running=1
	load exit
	code=$value
	[ "$code" = - ] || running=0
	if [ "$running" = 1 ]; then
		! signal_group 0 || alive=1
	elif [ "$code" = - ] || [ ! -p "$dir/alive" ]; then
		! group_lives || alive=1
	fi
	[ ! -e "$dir/cancelled" ] || cancelled=1
	[ ! -e "$dir/timed_out" ] || timed_out=1
	[ ! -s "$dir/output.log" ] || size=$(stat -c %s "$dir/output.log")
	load started
	started=$value
	load finished
	echo "${dir##*/} $code $running $alive $cancelled $timed_out $size $started $value"
}

# Ends a reply with the mark $1, how the job stands now, and what it was refused.
conclude() {
	printf '\377\036%s' "$1"
	report
	[ ! -s "$dir/blocked" ] || head -c 2048 "$dir/blocked"
}
