#!/bin/sh
# What every script about an agent shares. $1 is the sandbox's home.
export HOME="$1"
state=$HOME/.sandbar/agent
# shellcheck disable=SC2034 # The scripts that follow use it.
kit=$state/kit
shift

fail() {
	printf 'sandbar: %s\n' "$*" >&2
	exit 125
}

# Lists the processes whose environment has the variable $1, however they detached.
marked() {
	grep -lsz "^$1=" /proc/[0-9]*/environ | sed 's|^/proc/||; s|/.*||'
}

# Ends the processes marked $1, allowing them $2 tenths of a second.
# shellcheck disable=SC2046 # The ids are to be split.
end_marked() {
	left=$2
	if [ "$left" -gt 0 ]; then
		kill -TERM $(marked "$1")
		# A shell on a terminal ignores anything but a hang-up.
		kill -HUP $(marked SANDBAR_AGENT_SHELL | grep -Fx "$(marked "$1")")
	fi
	while [ "$left" -gt 0 ] && [ -n "$(marked "$1")" ]; do
		sleep 0.1
		left=$((left - 1))
	done
	while [ -n "$(marked "$1")" ] && [ "$left" -gt -50 ]; do
		kill -KILL $(marked "$1")
		sleep 0.02
		left=$((left - 1))
	done
} 2>/dev/null

# Succeeds if the server is running, and sets served to the mark that it started with.
serving() {
	# shellcheck disable=SC2034 # The scripts that follow use it.
	read -r pid served <"$state/server" && grep -qsz '^SANDBAR_AGENT_SERVER=' "/proc/$pid/environ"
} 2>/dev/null
