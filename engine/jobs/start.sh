#!/bin/sh
# Starts the job, unless it has been started. $1 is its timeout in seconds, $2 its
# working folder and $3 the list of refusals. Pairs follow: a file's name, and a
# printf format of its content.
# shellcheck disable=SC2154,SC2059
if [ ! -e "$dir/runner.pid" ]; then
	# shellcheck disable=SC2174
	mkdir -p -m 700 "$dir" || exit
	mkfifo "$dir/alive" "$dir/output.pipe" 2>/dev/null || [ -p "$dir/alive" ] || mkfifo "$dir/alive" || exit
	seconds=$1 cwd=$2 refusals=$3
	shift 3
	while [ "$#" -gt 0 ]; do
		# Without truncating: a twin of this request may have the file in use.
		printf "$2" 1<>"$dir/$1" || exit
		shift 2
	done
	detach sh "$dir/runner.sh" "$dir" "$seconds" "$cwd" "$refusals"
fi
if ! outlast 10 unstarted; then
	echo "the job did not start; the sandbox's disk may be full" >&2
	exit 1
fi
