#!/bin/sh
# Process 1 of a container. It exits at the deadline, and the engine then removes
# the container. Its wait for sleep also reaps orphans.
# $1: seconds to live, or 0 for ever. $2: a file that may hold a later deadline.
# $3: a file that exists across a pause.
deadline=0
[ "$1" = 0 ] || deadline=$(($(date +%s) + $1))
held=0
while :; do
	nap=5
	# A resume needs a moment to set the new deadline. Counting naps bounds that
	# moment by time spent running, should the client never come back.
	if [ -e "$3" ]; then held=$((held + 1)); else held=0; fi
	if [ "$held" = 0 ] || [ "$held" -gt 24 ]; then
		# The clock is read first: a pause may fall between any two commands.
		now=$(date +%s)
		[ -s "$2" ] && read -r deadline <"$2"
		if [ -n "$now" ] && [ "$deadline" != 0 ]; then
			left=$((deadline - now))
			if [ "$left" -le 0 ]; then
				[ "$held" = 0 ] && [ -e "$3" ] && continue
				exit 0
			fi
			[ "$left" -ge "$nap" ] || nap=$left
		fi
	fi
	sleep "$nap"
done
