#!/bin/sh
# Follows publish.sh, and makes the synced files the one commit of a repository.
# A repository in which someone else has committed is left alone.
# shellcheck disable=SC2154 # common.sh comes first.

baseline() {
	export GIT_DIR="$target/.git" GIT_WORK_TREE="$target" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
		GIT_AUTHOR_NAME=sandbar GIT_AUTHOR_EMAIL=sandbar@localhost GIT_COMMITTER_NAME=sandbar GIT_COMMITTER_EMAIL=sandbar@localhost
	[ -d .git ] || git -c init.defaultBranch=main init -q || return
	head=$(git rev-parse -q --verify HEAD)
	[ -z "$head" ] || [ "$head" = "$(git rev-parse -q --verify refs/sandbar/baseline)" ] || return 0
	tr '\n' '\0' <"$shared/current.files" >"$work/tracked" &&
		git ls-files -z | comm -z -23 - "$work/tracked" | git update-index -z --force-remove --stdin &&
		git update-index -z --add --remove --replace --stdin <"$work/tracked" &&
		tree=$(git write-tree) && head=$(git commit-tree -m 'Synced by sandbar' "$tree") &&
		printf 'update %s %s\n' HEAD "$head" refs/sandbar/baseline "$head" | git update-ref --stdin
}

committed=
[ ! -e .git/sandbar-digest ] || read -r committed <.git/sandbar-digest
if ! command -v git >/dev/null; then
	printf '#baseline\nthe sandbox has no git\n'
elif [ "$committed" != "$digest" ]; then
	if baseline >"$work/complaint" 2>&1; then
		echo "$digest" >.git/sandbar-digest
	else
		echo '#baseline'
		tail -n 1 "$work/complaint" | tr -d '#'
	fi
fi
