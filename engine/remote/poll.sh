#!/bin/sh
# Prints up to $3 bytes, from offset $2, of the output spooled in the folder $1.
# It first waits up to $4 seconds for the script to end or for $5 new bytes.
if ! touch "$1/lease" 2>/dev/null; then
	echo '@x 124'
	exit
fi
ticks=0
until [ -e "$1/exit" ] || [ ! -d "$1" ]; do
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
if [ "$ticks" -gt 40 ] && [ -s "$1/pid" ] && read -r pid <"$1/pid" && ! kill -0 "$pid" 2>/dev/null; then
	# The script has ended. If the next poll finds no code either, its waiter was killed.
	[ ! -e "$1/ended" ] || code=137
	true >"$1/ended"
fi
# On a full disk the file is empty.
[ ! -e "$1/exit" ] || read -r code <"$1/exit" || code=full
unread=$(($(stat -c %s "$1/out") - $2))
[ "$unread" = 0 ] || tail -c "+$(($2 + 1))" "$1/out" 2>/dev/null | head -c "$3" | base64 -w 65536 | sed 's/^/@o /'
if [ -z "$code" ] || [ "$unread" -gt "$3" ]; then
	echo '@m'
	exit
fi
if [ "$code" = full ]; then
	echo "the sandbox's disk is full"
	code=1
elif [ "$code" != 0 ]; then
	# The script's own complaint about a full disk may have found no room.
	printf '@e %s\n' "$({ tail -c 2048 "$1/err"; head -c 1 /dev/zero >"$1/probe"; } 2>&1 | base64 -w0)"
fi
echo "@x $code"
