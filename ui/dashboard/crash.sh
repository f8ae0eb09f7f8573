#!/bin/sh
# Waits for a crash report on standard input. Then gives the terminal its modes $1
# and the sequences $2, and saves the report in the file $3.
trap '' INT QUIT TERM
IFS= read -r cause || exit 0
stty "$1" </dev/tty
printf '%ssandbar crashed; its report is in %s\n' "$2" "$3" >/dev/tty
umask 077
mkdir -p "${3%/*}"
{ printf '%s\n' "$cause" && cat; } >"$3"
