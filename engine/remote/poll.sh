#!/bin/sh
# Prints up to $3 bytes, from offset $2, of the output spooled in the folder $1.
# It first waits up to $4 seconds for the script to end or for $5 new bytes.
if ! touch "$1/lease" 2>/dev/null; then
	echo '@x 124'
	exit
fi
ticks=0
until [ -e "$1/exit" ]; do
	ticks=$((ticks + 1))
	if [ "$ticks" -le 40 ]; then
		# A quick script gets a moment to end, which saves a request.
		sleep 0.005
		[ $((ticks % 8)) = 0 ] || continue
	else
		sleep 0.04
		: "${until:=$(($(date +%s) + $4))}"
		[ $((ticks % 8)) != 0 ] || [ "$(date +%s)" -lt "$until" ] || break
	fi
	[ "$(($(stat -c %s "$1/out") - $2))" -lt "$5" ] || break
done
code=
[ ! -e "$1/exit" ] || read -r code <"$1/exit"
unread=$(($(stat -c %s "$1/out") - $2))
[ "$unread" = 0 ] || tail -c "+$(($2 + 1))" "$1/out" 2>/dev/null | head -c "$3" | base64 -w 65536 | sed 's/^/@o /'
if [ -z "$code" ] || [ "$unread" -gt "$3" ]; then
	echo '@m'
	exit
fi
[ "$code" = 0 ] || printf '@e %s\n' "$(tail -c 2048 "$1/err" | base64 -w0)"
echo "@x $code"
