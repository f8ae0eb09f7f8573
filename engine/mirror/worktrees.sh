#!/bin/sh
# Lists, for each linked worktree of the target's repository, the paths that differ
# from the first commit of its history, which is the baseline that it was made from.
# A line is "FOLDER NUL MODE NUL SHA256 NUL PATH", with the mode and hash of that commit.
# shellcheck disable=SC2154 # common.sh comes first.
export GIT_OPTIONAL_LOCKS=0 GIT_LITERAL_PATHSPECS=1
echo '#worktrees'
[ ! -d .git/worktrees ] || git worktree list --porcelain | sed -n '1d; s/^worktree //p' | while IFS= read -r folder; do
	cd "$folder" 2>/dev/null || continue
	root=$(git rev-list --first-parent --max-parents=0 HEAD) || exit
	printf '%s\0\0\0\n' "$folder"
	{ git diff --name-only -z --no-renames "$root" -- && git ls-files -z --others --exclude-standard; } >"$work/paths" || exit
	sed -z '/\n/d' "$work/paths" | tr '\0' '\n' | while IFS= read -r path; do
		entry=$(git ls-tree "$root" -- "$path") sum=
		case $entry in 1[02]0???' blob '*) sum=$(git cat-file blob "$root:$path" | sha256sum) ;; *) entry= ;; esac
		printf '%s\0%s\0%s\0%s\n' "$folder" "${entry%% *}" "${sum%% *}" "$path"
	done
done || exit
echo '#end'
