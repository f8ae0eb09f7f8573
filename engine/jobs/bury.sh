#!/bin/sh
# Ends the job if it has not started. The request that starts it may yet arrive, and
# must then do nothing.
# shellcheck disable=SC2154,SC2174
mkdir -p -m 700 "$dir" || exit
if unstarted && claim; then
	echo 'sandbar: the job never started: it was cancelled, or its client ended first' >"$dir/output.log"
	: >"$dir/cancelled"
	now >"$dir/finished"
	echo 143 >"$dir/exit"
	now >"$dir/started"
fi
