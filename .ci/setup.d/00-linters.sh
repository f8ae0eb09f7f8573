# shellcheck shell=bash
apt_install shellcheck gcc libc6-dev
golangci_version=2.16.0
# It compiles while the other files wait for downloads.
if ! golangci-lint version 2>/dev/null | grep -qF "version $golangci_version "; then
	GOBIN="$CI_TOOLS/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
fi &
linter_build=$!
await_linter() { wait "$linter_build"; }
