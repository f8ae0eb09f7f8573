#!/bin/sh
# Applies the archive on standard input; see payload.go for its members. A line
# before it says whether it is "large". $4 is the command that decompresses it, if
# any, and $5 asks for a search for drift.
# shellcheck disable=SC2154 # common.sh comes first.

take_lock() {
	tries=0
	until [ ! -e "$lock" ] && : >"$work/claim" && mkdir "$lock" 2>/dev/null; do
		rm -f "$work/claim"
		tries=$((tries + 1))
		if [ "$tries" -gt 900 ]; then
			echo "another sync has held $lock for 90 seconds; try again, since it is broken after five minutes" >&2
			exit 7
		fi
		sweep
		find "$lock" -maxdepth 0 -mmin +5 -delete 2>/dev/null
		[ ! -e "$lock" ] || sleep 0.1
	done
	# shellcheck disable=SC2034 # The exit trap reads it.
	held=yes
}

# Prints the pieces that standard input lists, from the file $1 and from uploads.
concatenate() {
	while read -r from offset size; do
		case $from in old) from=$1 ;; *) from=$work/pieces/$from ;; esac
		[ -f "$from" ] && dd if="$from" bs=256K skip="$offset" count="$size" iflag=skip_bytes,count_bytes status=none || return
	done
}

# Builds and checks the large files of which only the changed parts were sent.
assemble() {
	hasher=sha256sum
	! command -v openssl >/dev/null || hasher='openssl dgst -sha256 -r'
	while read -r recipe size sum && IFS= read -r path; do
		# Without its blocks in hand, ext4 writes a file out as it replaces another.
		fallocate -n -l "$size" "$work/tree/$path" 2>/dev/null
		{
			concatenate "$path" <"$work/pieces/$recipe" >>"$work/tree/$path"
			rm "$work/pieces/$recipe"
		} &
		# The hash follows the copy, and starts again if it catches up.
		until
			[ -e "$work/pieces/$recipe" ] && copying=yes || copying=
			actual=$($hasher <"$work/tree/$path") && [ "${actual%% *}" = "$sum" ]
		do
			[ -n "$copying" ] || return
		done
	done <"$work/recipes"
}

# Stamps the staged files, a tick before anything else can write to them.
stamp_staged() {
	cd "$work/tree" && { look "$work/written" "-printf '$stamp\\n'" >"$work/staged" || :; } && tick
}

# openssl hashes twice as fast as sha256sum, and is slower to start. What it cannot
# confirm, such as a name with a backslash, is left to sha256sum.
sums_hold() {
	[ "$archive" = large ] && [ "$(cut -b 67- "$1" | xargs -d '\n' openssl dgst -sha256 -r)" = "$(cat "$1")" ] && return
	sha256sum --check --status --strict "$1"
}

# Checks every $2th list of hashes from number $1 on, each as soon as it has arrived.
check_sums() {
	batch=$1 arrived=
	while [ -d "$work" ] && kill -0 $$; do
		if [ -e "$work/sums.$batch.whole" ]; then
			cd "$work/tree" && sums_hold "../sums.$batch" || return
			batch=$((batch + $2))
		elif [ -n "$arrived" ]; then
			return 0
		elif [ -e "$work/plan" ]; then
			arrived=yes
		else
			sleep 0.03
		fi
	done
	return 1
}

verify() {
	stamper=
	[ ! -s "$work/dropped" ] || (cd "$work/tree" && xargs -d '\n' rm -f <"$work/dropped") || return
	[ ! -s "$work/recipes" ] || assemble || return
	if [ -s "$work/written" ] && [ -d "$work/tree" ]; then
		stamp_staged >/dev/null &
		stamper=$!
	else
		: >"$work/staged"
	fi
	if [ "$archive" = large ]; then
		wait "$even" && wait "$odd"
	else
		check_sums 0 1 && cd "$target" || return
	fi
}

# Lists the files among the paths in $1 that are not as a sync left them.
find_strangers() {
	look "$1" "$files" | comm --nocheck-order -23 - "$known" >"$work/strangers" || exit
}

# Keeps the strangers. A hard link also keeps what is still being written to one.
keep_strangers() {
	[ -s "$work/strangers" ] || return 0
	cut -d '' -f 1 "$work/strangers" >"$work/kept" && mkdir -p "$aside" || exit
	xargs -d '\n' cp -RPl --parents -t "$aside" <"$work/kept" 2>/dev/null ||
		xargs -d '\n' cp -RPp --remove-destination --parents -t "$aside" <"$work/kept" || exit
	cat "$work/kept" >>"$work/aside"
	# A large file that every job rewrites would otherwise fill the disk.
	look "$work/kept" '-type f -size +1024k -print' | while IFS= read -r large; do
		for older in "$state"/aside/*/"${large#./}"; do
			[ "$older" = "$aside/${large#./}" ] || [ ! -f "$older" ] ||
				[ "$(realpath "$older")" != "$(realpath "$state")${older#"$state"}" ] || rm -f "$older"
		done
	done
}

# Removes whatever is not a folder from the parents, so that no link is followed.
clear_parents() {
	cleared=
	[ ! -s "$work/parents" ] || while IFS= read -r parent; do
		if [ -L "$parent" ] || { [ -e "$parent" ] && [ ! -d "$parent" ]; }; then
			printf '%s\n' "$parent" >"$work/parent" || exit
			find_strangers "$work/parent"
			keep_strangers
			rm -f "$parent" || exit
			cleared=yes
		elif [ -d "$parent" ] && ! { [ -w "$parent" ] && [ -x "$parent" ] && [ -r "$parent" ]; }; then
			chmod u+rwx "$parent" || exit
			cleared=yes
		fi
	done <"$work/parents"
	[ -z "$cleared" ] || find_strangers "$work/touched"
}

# Renames the staged folder $1 into place; a folder that is new moves as a whole.
merge() {
	for staged in "$work/tree/$1"/* "$work/tree/$1"/.[!.]* "$work/tree/$1"/..?*; do
		[ -e "$staged" ] || [ -L "$staged" ] || continue
		path=$1/${staged##*/}
		if [ -d "$path" ] && [ ! -L "$path" ]; then
			if [ -d "$staged" ] && [ ! -L "$staged" ]; then
				merge "$path"
				continue
			elif ! rmdir "$path" 2>/dev/null; then
				mkdir -p "$aside-folders/$1" && mv -T "$path" "$aside-folders/$path" || exit
				printf '%s\n' "$path" >>"$work/aside"
			fi
		fi
		set -- "$@" "$staged"
		if [ $# -gt 200 ]; then
			mv -f -t "$@" || exit
			set -- "$1"
		fi
	done
	[ $# = 1 ] || mv -f -t "$@" || exit
}

remove() {
	look "$work/removed" '! -type d -delete'
	look "$work/emptied" '-type d -empty -delete'
	left=$(look "$work/removed" '! -type d -print')
	[ -z "$left" ] || {
		echo "cannot remove $left" >&2
		exit 1
	}
}

# Of ledger lines for one path, the one from the earliest file wins.
overlay() { sort -m -u -t '\0' -k 1,1 "$@"; }

commit() {
	trap '' HUP INT TERM PIPE
	# Until the end, the state tells the next sync to trust nothing but hashes.
	[ "$shape" = same ] || cat "$work/written" >>"$state/pending" || exit
	# It is overwritten in place, since ext4 sends a truncated file to the disk.
	echo 1<>"$state/settled" || exit
	clear_parents
	keep_strangers
	[ ! -s "$work/bases" ] || [ ! -d "$aside" ] || cat "$work/bases" >>"$state/aside/bases" || exit
	[ ! -s "$work/removed" ] || remove
	merge .
	# Renaming changes only the ctime, so a write since then shows in the stamp.
	look "$work/written" "-printf '%p\\0%C@\\n'" | join -t '\0' "$work/staged" - >"$work/fresh" || exit
	overlay "$work/fresh" "$work/edits" "$known" >"$work/ledger" || exit
	if [ "$shape" != same ]; then
		sed -i '/\x00gone$/d' "$work/ledger" &&
			sed -n 's/\x00d$//p' "$work/ledger" >"$work/folders" &&
			sed '/\x00d$/d' "$work/ledger" | cut -d '' -f 1 >"$work/files" &&
			cut -b 3- "$work/files" >"$work/current.files" &&
			mv "$work/current.files" "$shared" && mv "$work/files" "$work/folders" "$state" && : >"$state/pending" || exit
	fi
	mv "$work/ledger" "$state" && printf %s "$digest" >"$shared/current.digest" && echo "$digest" 1<>"$state/settled" || exit
	[ ! -e "$work/aside" ] || { echo '#aside' && cat "$work/aside"; }
}

read_token
scanned=$token
[ -z "$5" ] || { drift >"$work/drift" || echo failed >"$work/unscanned"; } 2>/dev/null &
read -r archive || exit
if [ "$archive" = large ]; then
	check_sums 0 2 >/dev/null 2>&1 &
	even=$!
	check_sums 1 2 >/dev/null 2>&1 &
	odd=$!
fi
if [ -n "$4" ]; then
	$4 | tar -xmf - --no-same-owner -C "$work"
else
	tar -xmf - --no-same-owner -C "$work"
fi || exit
# The plan comes last, so an upload that was cut short has none.
read -r mode expected digest shape generation <"$work/plan" || exit
aside=$state/aside/$generation

if ! verify; then
	echo '#corrupt'
	exit
fi
[ -z "$stamper" ] || wait "$stamper" || exit
wait
if [ -e "$work/unscanned" ]; then
	echo "the search for changed files failed; the sandbox's disk may be full" >&2
	exit 1
fi

take_lock
read_token
printf '#token\n%s\n' "$token"
! command -v zstd >/dev/null || echo '#zstd'
if [ "$token" != "$expected" ] || [ "$token" != "$scanned" ]; then
	echo '#stale'
	sed 's|^|./|' "$shared/current.files" 2>/dev/null
	cat "$state/pending" 2>/dev/null
	echo '#end'
	exit
fi

# Nothing can be in the way of a first sync into an empty folder.
[ "$token" != . ] || [ -n "$(ls -A || echo unknown)" ] || { : >"$work/touched" && : >"$work/parents"; } || exit

known=$ledger
[ "$shape" != new ] || known=/dev/null
if [ -s "$work/vouched" ]; then
	overlay "$work/vouched" "$known" >"$work/known" || exit
	known=$work/known
fi
[ ! -s "$work/touched" ] || find_strangers "$work/touched"
if [ "$mode" = survey ] || { [ "$mode" != force ] && { [ -s "$work/drift" ] || [ -s "$work/strangers" ]; }; }; then
	echo '#drift'
	: >>"$work/drift"
	cut -d '' -f 1 "$work/drift" | tee "$work/drifted" || exit
	sort -mu "$work/drifted" "$work/touched" >"$work/suspects" || exit
	survey "$work/suspects"
	echo '#end'
	exit
fi
[ "$mode" = check ] || commit
echo '#done'
