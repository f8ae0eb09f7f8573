#!/bin/sh
# Removes the file $1, and exports the secrets that it held under the key $2. It
# exits with $3 if a twin of this request took the file first.
sealed=$(cat "$1") || exit "$3"
rm -f "$1"
find "${1%/*}" -maxdepth 1 -name '*.sealed' -mmin +5 -delete 2>/dev/null
secrets=$(
	block=0
	printf '%s\n' "$sealed" | while read -r bytes; do
		pad=$(printf %s "$2$block" | sha512sum) block=$((block + 1)) format=
		for byte in $bytes; do
			rest=${pad#??}
			byte=$((byte ^ 0x${pad%"$rest"})) pad=$rest
			format=$format\\$((byte / 64))$((byte / 8 % 8))$((byte % 8))
		done
		# shellcheck disable=SC2059
		printf "$format"
	done | gzip -d
) || exit
eval "$secrets"
unset sealed secrets
set --
