#!/bin/sh
# Prints $3 bytes of the job's log from the offset $2, or its last $3 for -1. The
# reader has the first $4 bytes, and takes up to $5 more to leave no gap. $1 is the mark.
# shellcheck disable=SC2154
report
from=$2
[ "$from" -ge 0 ] || from=$((size > $3 ? size - $3 : 0))
end=$((from + $3 < size ? from + $3 : size))
[ "$((from - $4))" -gt "$5" ] || from=$4
echo "$from"
[ "$from" -ge "$end" ] || dd if="$dir/output.log" bs=64k skip="$from" count="$((end - from))" iflag=skip_bytes,count_bytes status=none
conclude "$1"
