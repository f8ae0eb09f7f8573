#!/bin/sh
# Prints the job's log from the offset $2 until the job ends. $1 is the mark.
# shellcheck disable=SC2154
await_runner() {
	if [ -p "$dir/alive" ]; then
		# Opening a pipe to read would wait for a writer, so be one for a moment.
		exec 4<>"$dir/alive"
		exec <"$dir/alive" 4>&-
		read -r _
	else
		while load exit && [ "$value" = - ] && runner_lives; do sleep 0.05; done
	fi
}

report
echo "$2"
if [ "$size" -lt "$2" ]; then
	:
elif [ "$running" = 1 ]; then
	: >"$dir/wake"
	await_runner >/dev/null 2>&1 &
	waiter=$!
	tail -q -f -s 0.02 --pid="$waiter" -c "+$(($2 + 1))" "$dir/output.log" "$dir/wake" 2>/dev/null &
	wait "$waiter"
	# A change to a file that it follows has tail look for the waiter at once.
	: >"$dir/wake"
	wait
elif [ "$size" -gt "$2" ]; then
	tail -c "+$(($2 + 1))" "$dir/output.log"
fi
conclude "$1"
