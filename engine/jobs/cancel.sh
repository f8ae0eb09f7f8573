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
	! unfinished || detach sh -c 'exec >/dev/null; sleep 7; [ ! -s "$1/exit" ] && read -r group <"$1/pgid" && [ "$group" -gt 1 ] && kill -KILL "-$group"' sh "$dir"
	if unfinished; then outlast 5 unsignalled; else signal_group TERM; fi
	outlast 5 group_lives || { signal_group KILL && outlast 5 group_lives; }
	outlast 5 unfinished
fi
