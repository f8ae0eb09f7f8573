#!/bin/sh
# Ends the job and its process group. It follows bury.sh.
# shellcheck disable=SC2154
unfinished() { [ ! -s "$dir/exit" ] && runner_lives; }
unsignalled() { unfinished && ! signal_group TERM; }

if [ ! -s "$dir/exit" ] || [ ! -p "$dir/alive" ]; then
	# On a full disk the mark fails, and the signals matter all the more.
	[ -s "$dir/exit" ] || true >"$dir/cancelled"
	outlast 5 unstarted
	# This script ends with its client, and a job that ignores TERM must end all the same.
	# shellcheck disable=SC2016
	! unfinished || setsid -f sh -c 'sleep 7; [ -s "$1/exit" ] || kill -KILL "-$(cat "$1/pgid")"' sh "$dir" </dev/null >/dev/null 2>&1
	if unfinished; then outlast 5 unsignalled; else signal_group TERM; fi
	outlast 5 group_lives || { signal_group KILL && outlast 5 group_lives; }
	outlast 5 unfinished
fi
