#!/bin/sh
# Runs the script $1 and prints its streams and exit code as lines of ASCII, for
# providers that pass output through text.
exec 3>&1
ending=$(
	{
		{
			sh -c "$1" 2>&4 3>&- 4>&-
			printf '\n%s' "$?" >&4
		} | while chunk=$(dd bs=48k count=1 2>/dev/null | base64 -w0) && [ -n "$chunk" ]; do
			printf '@o %s\n' "$chunk" >&3 || exit
		done
	} 4>&1 | tail -c 2048
)
code=${ending##*[!0-9]}
[ "$code" = 0 ] || printf '@e %s\n' "$(printf %s "${ending%"$code"}" | base64 -w0)"
printf '@x %s\n' "$code"
