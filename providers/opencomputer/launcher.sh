#!/bin/sh
# Writes the program $launcher, which runs $SANDBAR_SESSION once. That may hold
# secrets, so it waits in a process's memory, for two minutes, and comes by a pipe.
# shellcheck disable=SC2016,SC2154
umask 077
mkfifo "$launcher.pipe" || exit
printf '#!/bin/sh\neval "$(cat "$0.pipe")"\n' >"$launcher" && chmod 700 "$launcher" || exit
# timeout gives its command a process group of its own.
nohup timeout 0 sh -c '
	timeout 120 sh -c "printenv SANDBAR_SESSION >$1.pipe"
	rm -f "$1" "$1.pipe"
' sh "$launcher" </dev/null >/dev/null 2>&1 &
