# shellcheck shell=bash
# The vendors' own SDKs, which drive the emulators.

node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' || {
	echo "the tests need Node.js 26 or later" >&2
	exit 1
}

export SANDBAR_SDKS="$CI_TOOLS/sdks"

# npm_sdk NAME PACKAGE@VERSION... installs packages for providertest.Node.
npm_sdk() {
	local dir="$SANDBAR_SDKS/$1"
	shift
	[[ -f $dir/installed && $(<"$dir/installed") == "$*" ]] && return
	mkdir -p "$dir"
	npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --loglevel=error "$@"
	echo "$*" >"$dir/installed"
}

npm_sdk e2b e2b@2.68.0
npm_sdk daytona @daytonaio/sdk@0.230.0
# The adapter creates by runtime, as Gitterm's plugin does, and later majors have dropped that.
npm_sdk vercel @vercel/sandbox@3.9.1
