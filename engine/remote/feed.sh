#!/bin/sh
# Prints the parts of an upload, in order, as they arrive in the folder $1. A part
# is named INDEX.SIZE.more or INDEX.SIZE.last, and is whole once it has that size.
# The file "closed" says that no more will come, and "short" that one was missing.
exec 2>/dev/null
index=0
idle=0
patience=30000
while :; do
	[ ! -e "$1/closed" ] || idle=$patience
	for part in "$1/$index".*.more "$1/$index".*.last; do
		size=${part%.*}
		if [ -e "$part" ] && [ "$(stat -c %s "$part")" = "${size##*.}" ]; then
			mv "$part" "$1/reading" || break 2
			cat "$1/reading" || break 2
			[ "${part##*.}" = more ] || break 2
			index=$((index + 1))
			idle=0
			continue 2
		fi
	done
	if [ "$idle" -ge "$patience" ]; then
		touch "$1/short"
		break
	fi
	idle=$((idle + 1))
	sleep 0.01
done
# The folder stays, or a part still on its way would fail before the script has said why.
rm -f "$1"/[0-9]* "$1/reading"
find "${1%/*}" -mindepth 1 -maxdepth 1 -name '*.parts' -mmin +60 -exec rm -rf {} +
