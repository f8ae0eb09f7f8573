#!/usr/bin/env bash
# Builds the release, installs it in each way that users do, and has an ordinary
# user run a job with each copy, outside the checkout. Needs root.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"

goreleaser check
# One target for each system proves the configuration in half the time.
sed "s|targets: .*|targets: [linux_$(go env GOARCH), darwin_arm64]|; \$a dist: $scratch/dist" .goreleaser.yaml >"$scratch/goreleaser.yaml"
goreleaser release --snapshot --config "$scratch/goreleaser.yaml"

mkdir "$scratch/archive"
tar -xzf "$scratch"/dist/sandbar_*_linux_*.tar.gz -C "$scratch/archive"
test -s "$scratch/archive/man/sandbar.1"
test -s "$scratch/archive/completions/_sandbar"
if ldd "$scratch/archive/sandbar" 2>/dev/null; then
	echo "the released program is not static" >&2
	exit 1
fi

dpkg-deb --extract "$scratch"/dist/*.deb "$scratch/deb"
test -s "$scratch/deb/usr/share/sandbar/apparmor-profile"
test -s "$scratch/deb/usr/share/man/man1/sandbar-run.1"

git clone --quiet "file://$checkout" "$scratch/clone"
(cd "$scratch/clone" && GOBIN="$scratch/installed" go install .)

for program in archive/sandbar deb/usr/bin/sandbar installed/sandbar; do
	home=$(mktemp -d -p "$scratch")
	chown nobody "$home"
	# shellcheck disable=SC2016
	output=$(setpriv --reuid=nobody --regid=nogroup --clear-groups env -i HOME="$home" PATH=/usr/bin:/bin sh -ec '
		mkdir "$HOME/shop" && cd "$HOME/shop" && git init --quiet && echo hello >greeting
		"$1" run --rm -- cat greeting' sh "$scratch/$program")
	test "$output" = hello
	echo "$program ran a job as an ordinary user"
done
