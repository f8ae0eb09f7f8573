# shellcheck shell=bash
# The vendors' own SDKs, which drive the emulators.

export SANDBAR_SDKS="$CI_TOOLS/sdks"

# npm_sdk NAME PACKAGE@VERSION... installs packages for providertest.Node.
npm_sdk() {
	local dir="$SANDBAR_SDKS/$1"
	shift
	[[ -f $dir/installed && $(<"$dir/installed") == "$*" ]] && return
	command -v npm >/dev/null || apt_install nodejs npm
	mkdir -p "$dir"
	npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --loglevel=error "$@"
	echo "$*" >"$dir/installed"
}

npm_sdk e2b e2b@2.62.1
npm_sdk daytona @daytonaio/sdk@0.230.0
npm_sdk vercel @vercel/sandbox@3.9.1
