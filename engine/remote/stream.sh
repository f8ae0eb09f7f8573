#!/bin/sh
# Prints the output spooled in the folder $1, from offset $2, as it is written, for
# at most $3 seconds and $4 bytes. A piece is "@s NUMBER BASE64 NUMBER LENGTH", so
# that any loss shows. The last line is "@z", then the size and exit code if it ended.
exec 2>/dev/null </dev/null
read -r script <"$1/pid" || exit
(while touch "$1/lease" && echo @h; do sleep 10 >/dev/null; done) &
beating=$!
timeout --foreground "$3" tail -f -s 0.02 --pid="$script" -c "+$(($2 + 1))" "$1/out" | {
	number=0 left=$4
	while [ "$left" -gt 70000 ] && piece=$(dd bs=48k count=1 | base64 -w0) && [ -n "$piece" ]; do
		printf '@s %s %s %s %s\n' "$number" "$piece" "$number" "${#piece}" || exit
		number=$((number + 1)) left=$((left - ${#piece} - 32))
	done
	kill "$beating"
	[ -e "$1/exit" ] || sleep 0.02
	if read -r code <"$1/exit"; then
		echo "@z $(stat -c %s "$1/out") $code"
	else
		echo @z
	fi
}
