#!/bin/sh
# The steps of a start. A few lines that call them follow this file.
# shellcheck disable=SC2154 # common.sh comes first.

# Succeeds until hooks_done, once for each start of the sandbox.
hooks_due() {
	boot="$(cat /proc/sys/kernel/random/boot_id) $(sed 's/.*) //' /proc/1/stat | cut -d ' ' -f 20)"
	[ "$boot" != "$(cat "$state/booted")" ]
} 2>/dev/null

hooks_done() { printf '%s\n' "$boot" >"$state/booted"; }

# Runs the file $1 of the home, as root if $2 is true.
hook() {
	name=$1 root=$2
	set -- "$HOME/$name"
	if [ "$(head -c 2 "$1")" = '#!' ]; then chmod u+x "$1"; else set -- /bin/sh "$1"; fi
	if [ "$root" = true ] && needs_sudo "home: the hook $name has root: true"; then set -- sudo -n -E "$@"; fi
	"$@" || fail "the startup hook $name ended with code $?, so the agent was not started"
}

# Succeeds unless this is root already. Where nobody can be root, $1 says who asked.
needs_sudo() {
	[ "$(id -u)" != 0 ] || return
	sudo -n true 2>/dev/null || fail "$1, and this sandbox has no root user. Take that out, or use another --account"
}

# Puts the script $1 on the PATH under the other names, so that the agent has its meter
# whoever starts it.
wrap() {
	text=$1
	shift
	[ -d "$state/bin" ] || mkdir -p "$state/bin" || exit
	for name; do
		draft=$state/bin/$name.$$
		printf '#!/bin/sh\n%s\n' "$text" >"$draft" && chmod +x "$draft" && mv "$draft" "$state/bin/$name" || exit
	done
}

# Becomes the command after $1, or else an interactive shell; as root if $1 is true.
shell() {
	root=$1
	shift
	export SANDBAR_AGENT_SHELL=1
	[ $# != 0 ] || set -- "$(command -v bash || echo sh)" -i
	# sudo has a PATH of its own.
	if [ "$root" = true ] && needs_sudo "--root was given"; then set -- sudo -n -E env "PATH=$PATH" "$@"; fi
	exec "$@"
}

# Changes to the worktree $1, making it from the ref $2 or else from HEAD.
worktree() {
	folder=$HOME/.local/share/opencode/worktree/$1
	if [ -e "$folder/.git" ]; then
		[ -z "$2" ] || echo "sandbar: the worktree $1 exists, so its base stays as it is" >&2
	elif git worktree prune && git show-ref -q --verify "refs/heads/opencode/$1"; then
		git worktree add -q "$folder" "opencode/$1" || fail "cannot make the worktree $1"
	else
		base=$(git rev-parse -q --verify --end-of-options "${2:-HEAD}^{commit}") ||
			fail "the sandbox's repository has no $2: it holds the synced files and the agent's commits, and none of your history"
		git worktree add -q -b "opencode/$1" "$folder" "$base" || fail "cannot make the worktree $1"
	fi
	cd "$folder" || exit
}

# Has the server run with the mark $1; with "keep" in $2, any running one will do.
# $3 is its health path, $4 its meter, and the rest its command.
start_server() (
	mark=$1 keep=$2 health=$3 meter=$4
	shift 4
	exec 9>"$state/server.lock"
	! command -v flock >/dev/null || flock 9
	if serving; then
		[ "$served" != "$mark" ] || exit 0
		if [ "$keep" = keep ]; then
			echo "sandbar: the agent's setup has changed; that applies once its other clients have left" >&2
			exit 0
		fi
	fi
	[ ! -e "$state/server" ] || end_marked SANDBAR_AGENT_SERVER 50
	: >"$state/server"
	SANDBAR_AGENT_SERVER=1 setsid "$@" </dev/null >"$state/server.log" 2>&1 9>&- &
	pid=$!
	[ -z "$meter" ] || SANDBAR_AGENT_SERVER=1 setsid node --no-warnings "$kit/$meter" </dev/null >>"$state/server.log" 2>&1 9>&- &
	node --no-warnings "$kit/ask.mjs" ready "$health" "$pid" || fail "the agent's server did not start: $(tail -n 5 "$state/server.log")"
	echo "$pid $mark" >"$state/server"
)

serve() { start_server "$@" || exit; }
