#!/bin/sh
# Answers the question $4 about the paths on standard input. It takes no lock and
# leaves the target as it is.
# shellcheck disable=SC2154 # common.sh comes first.

broken='*
*'

# Prints what lies up to $2 levels below the folders listed in $1.
below() {
	# shellcheck disable=SC2016 # The inner shell expands them.
	xargs -r -d '\n' sh -c 'depth=$1 broken=$2 && shift 2 &&
		exec find "$@" -mindepth 1 -maxdepth "$depth" -name "$broken" -prune -o -print -name .git -prune' sh "$2" "$broken" <"$1" 2>/dev/null
}

# Prints the paths listed in $1, each folder's with a final slash.
classify() {
	echo '#entries'
	look "$1" "-type d -printf '%p/\\n' -o -print"
}

# Lists $1 levels below the folders asked about. It leaves out those whose own
# .gitignore is just "*", as that of a cache or a virtual environment is.
list_below() {
	below "$work/asked" "$1" | sort -u >"$work/all" || exit
	sed -n 's,/\.gitignore$,,p' "$work/all" | while IFS= read -r folder; do
		[ -f "$folder/.gitignore" ] || continue
		[ "$(head -c 4096 "$folder/.gitignore" | sed -e '/^#/d' -e '/^$/d')" != '*' ] || printf '%s\n' "$folder"
	done >"$work/ignored" || exit
	below "$work/ignored" "$1" | sort | comm -23 "$work/all" - >"$work/new" || exit
	classify "$work/new"
}

changes() {
	read_token
	printf '#token\n%s\n' "$token"
	echo . | cat - "$state/folders" >"$work/synced" || exit
	below "$work/synced" 1 | sort | comm -23 - "$state/files" | comm -23 - "$state/folders" >"$work/new" &
	echo '#drift'
	drift | cut -d '' -f 1 | tee "$work/drifted" || exit
	survey "$work/drifted"
	wait $! || exit
	classify "$work/new"
	[ -d "$state/aside" ] && cd "$state/aside" || return 0
	echo '#aside'
	: >>pulled
	sort pulled >"$work/pulled" || exit
	find . -mindepth 2 -name "$broken" -prune -o \( -type f -o -type l \) -print | sort | comm -23 - "$work/pulled"
	echo '#bases'
	[ ! -e bases ] || cat bases
}

# Lists the regular files at or below the first of the paths that exists, at most
# $1 of them. The folder $2 of a glob is searched only $3 levels down.
expand() {
	while IFS= read -r path; do
		if real=$(realpath -e "$path" 2>/dev/null); then
			printf '#start\n%s\n%s\n#files\n' "$path" "$real"
			[ "$path" = "$2" ] || set -- "$1" "$2" 4096
			find "$real" -maxdepth "$3" -name "$broken" -prune -o -type f -print 2>/dev/null | head -n "$1"
			return
		fi
	done <"$work/asked"
}

[ "$4" = changes ] || cat >"$work/asked" || exit
case $4 in
changes) changes ;;
describe) survey "$work/asked" ;;
list) list_below "$5" ;;
expand) expand "$5" "$6" "$7" ;;
dismiss) cat "$work/asked" >>"$state/aside/pulled" || exit ;;
pack)
	tr '\n' '\0' <"$work/asked" | tar -c ${5:+"$5"} -f - --absolute-names --no-recursion --hard-dereference --null --no-unquote -T -
	exit
	;;
esac
echo '#end'
