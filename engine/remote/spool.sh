#!/bin/sh
# Starts the script $3 detached, for at most $2 seconds, with its streams in the
# folder $1. Making the folder is the claim, so a repeated request starts nothing.
# A minute after the last poll the script is ended and the folder removed.
mkdir -p "${1%/*}" || exit
if mkdir -m 700 "$1" 2>/dev/null; then
	: >"$1/out" && : >"$1/exit.tmp" && : >"$1/lease" || exit
	# This block is for the complaint of a script that fills the disk.
	echo >"$1/err"
	# timeout gives its command a process group of its own.
	# shellcheck disable=SC2016
	nohup timeout 0 sh -c '
		timeout -k 2 "$2" sh -c "$3" >>"$1/out" 2<>"$1/err" &
		script=$!
		echo "$script" >"$1/pid"
		(
			sleep 61
			while [ -n "$(find "$1/lease" -mmin -1)" ]; do sleep 10; done
			[ -e "$1/exit" ] || kill "$script"
			rm -rf "$1"
		) &
		wait "$script"
		echo "$?" >"$1/exit.tmp"
		mv "$1/exit.tmp" "$1/exit"
	' sh "$@" </dev/null >/dev/null 2>&1 &
else
	# Unless the folder is there already, this says why it cannot be.
	mkdir -p "$1" || exit
fi
