#!/bin/sh
# What publish.sh and inspect.sh share. $1 is the folder that mirrors the tree, $2
# holds our state, and $3 the files that Gitterm reads and writes too.
#
# The ledger has a line "./PATH NUL STAMP NUL CTIME" for each file as it was last
# known to be good, and "./PATH NUL d" for each parent. Every list is sorted and
# has one path a line. A reply is made of sections that start with "#NAME".
export LC_ALL=C TZ=UTC0 PATH="/usr/bin:/bin:$PATH"
umask 022
unset TAR_OPTIONS GZIP POSIXLY_CORRECT CDPATH
target=$1 state=$2 shared=$3
ledger=$state/ledger
lock=$shared/publish.lock
stamp='%p\0%M %i %s %T@'
files="! -type d -printf '$stamp\\0%C@\\n'"
everything="$files -o -printf '%p\\0d\\n'"

# Sets process to a name that no later process shares, or fails for a dead one.
identify() {
	{ read -r status <"/proc/$1/stat"; } 2>/dev/null || return
	# shellcheck disable=SC2086 # The fields are to be split.
	set -- "$1" ${status##*) }
	process=$1.${21}
	[ "$2" != Z ]
}

# Removes what killed scripts left, the lock included.
sweep() {
	for old in "$state"/work.*; do
		name=${old##*/work.}
		if [ -d "$old" ] && ! { identify "${name%.*}" && [ "$process" = "$name" ]; }; then
			rm "$old/claim" 2>/dev/null && rmdir "$lock" 2>/dev/null
			rm -rf "$old"
		fi
	done
}

# Applies the find expression $2 to the paths listed in $1 that exist.
look() {
	list=$1 command="find \"\$@\" -maxdepth 0 $2"
	set --
	[ ! -s "$list" ] || while IFS= read -r path; do
		if [ $# = 8 ]; then
			xargs -d '\n' sh -c "exec $command" sh <"$list"
			return
		fi
		set -- "$@" "$path"
	done <"$list"
	[ $# = 0 ] || eval "$command"
} 2>/dev/null

# Returns once a write would give a file a later time than any so far.
tick() {
	: >"$work/then" && : >"$work/now" || exit
	# shellcheck disable=SC3013 # Where -nt counts whole seconds, find decides.
	until [ "$work/now" -nt "$work/then" ] || [ -n "$(find "$work/now" -newer "$work/then")" ]; do
		echo >>"$work/now" || exit
	done
}

# Sets token to Gitterm's digest and to the one that the ledger belongs to.
read_token() {
	published='' settled=''
	{
		read -r published <"$shared/current.digest"
		read -r settled <"$state/settled"
	} 2>/dev/null
	token=$published.$settled
	case $token in *[!0-9a-f.]*) token=0.1 ;; esac
}

# Prints the ledger's lines that no longer hold. Every sync waits for this, and
# stat spells the same stamps as find in two thirds of the time.
drift() {
	look "$state/folders" "$everything" >"$work/folders"
	xargs -r -d '\n' -a "$state/files" stat --printf '%n\0%A %i %s %.10Y\0%.10Z\n' 2>/dev/null |
		comm --nocheck-order -23 "$ledger" - | comm --nocheck-order -23 - "$work/folders"
}

# Describes the paths listed in $1. A stamp is taken a tick before the hash, so
# that a write either shows in the hash or changes the stamp.
survey() {
	[ -s "$1" ] || return 0
	# What is not reported counts as removed, and look fails alike for a missing path
	# and a full disk.
	look "$1" "$everything" | cat >"$work/found" &&
		echo '#found' && comm --nocheck-order -1 "$ledger" "$work/found" || exit
	tick
	echo '#hashes'
	look "$1" '-type f -print0' | xargs -0r sha256sum -z 2>/dev/null | tr '\0' '\n'
	echo '#links'
	look "$1" "-type l -printf '%p\\0%l\\0'" | tr '\0\n' '\n\0'
}

sweep
identify $$ || process=$$.0
work=$state/work.$process
held=
trap 'rm -rf ${held:+"$lock"} "$work"' EXIT
trap 'exit 1' HUP INT TERM PIPE
mkdir -p "$work" "$shared" "$target" && cd "$target" || exit
[ -e "$ledger" ] || touch "$state/files" "$state/folders" "$ledger"
