#!/bin/sh
# Supervises the job in the folder $1 for at most $2 seconds (0: no limit), in the
# working folder $3. It leads a process group that the command is not part of.
# $4, if not empty, is a file that lists the connections that the sandbox refused.
dir=$1
refusals=$4

# Followers read this pipe, and so learn at once when the runner has ended.
exec 9<>"$dir/alive"
claim || exit
: >>"$dir/output.log"
# A job that fills the disk must leave room for its result.
printf '%16384s' '' >"$dir/reserve" || exit
# A job that cannot show that it has started would be started again.
now >"$dir/started" || exit
exec >/dev/null

# Output always goes through a pipe: "echo >/dev/stderr" would empty a file.
(
	trap '' TERM
	[ -n "$SANDBAR_REDACT" ] || exec cat <"$dir/output.pipe"
	export LC_ALL=C PERL5OPT='' PERLIO=:unix PERL_UNICODE=0
	! command -v perl >/dev/null || exec perl "$dir/redact.pl" <"$dir/output.pipe"
	printf '%s\n' "$SANDBAR_REDACT" | sed 's/[][\/.*^$]/\\&/g; s/.*/s\/&\/[redacted]\/g/' |
		stdbuf -oL sed -f /dev/fd/3 3<&0 <"$dir/output.pipe"
) >>"$dir/output.log" 9>&- &
filter=$!
unset SANDBAR_REDACT

watchdog=
if [ "$2" != 0 ]; then
	(
		until sleep "$2"; do :; done
		true >"$dir/timed_out"
		until signal_group TERM; do sleep 0.1; done
		sleep 10
		signal_group KILL
	) 9>&- &
	watchdog=$!
fi

refused=0
[ ! -s "$refusals" ] || refused=$(stat -c %s "$refusals")

# In the foreground, since a background command would ignore SIGINT.
(
	exec >"$dir/output.pipe" 2>&1 9>&-
	read -r pid _ </proc/self/stat
	{ echo "$pid" >"$dir/pgid" || { rm "$dir/reserve" && echo "$pid" >"$dir/pgid"; }; } 2>/dev/null
	[ ! -e "$dir/cancelled" ] || exit 143
	if ! cd "$3" 2>/dev/null; then
		printf 'sandbar: the folder %s is not in the sandbox\n' "$3"
		exit 127
	fi
	if leader=$(command -v setsid); then
		set -- "$leader" /bin/sh "$dir/command.sh"
	else
		set -- "$(command -v timeout)" 0 /bin/sh "$dir/command.sh"
	fi
	# shellcheck disable=SC1091
	. "$dir/env.sh"
	exec "$@"
)
code=$?
[ -z "$watchdog" ] || kill "$watchdog"

# The pause lets a last "setsid server &" leave the group.
if group_lives && sleep 0.05; then
	[ -e "$dir/cancelled" ] || [ -e "$dir/timed_out" ] || signal_group TERM
	outlast 5 group_lives || { signal_group KILL && outlast 5 group_lives; }
fi

# A daemon that left the group may hold the pipe for ever. The filter stays for it,
# and is not waited for once it is seen asleep, with nothing left to copy.
trap : USR1
! kill -0 "$filter" || (
	patience=10
	while sleep 1; do
		read -r _ _ state _ <"/proc/$filter/stat"
		if [ "$state" = S ] || [ "$((patience -= 1))" -le 0 ]; then kill -USR1 "$$" || exit; fi
	done
) 9>&- &
wait "$filter"
copied=$?
trap '' USR1

true >"$dir/reserve"
if [ "$copied" -gt 0 ] && [ "$copied" -lt 128 ]; then
	printf "\nsandbar: the log ends here, since the sandbox's disk is full\n" >>"$dir/output.log"
fi
[ ! -s "$refusals" ] || tail -c "+$((refused + 1))" "$refusals" >"$dir/blocked"
now >"$dir/finished"
echo "$code" >"$dir/exit" || { rm -f "$dir/reserve" "$dir/finished" && echo "$code" >"$dir/exit"; }
# This ends the timers, and the runner with them.
kill 0
