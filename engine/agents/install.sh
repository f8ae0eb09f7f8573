#!/bin/sh
# Installs the npm package $1 at the version or tag $2, checks that its program $3
# runs, and prints the version. $4 is true to skip the packages' scripts.
# shellcheck disable=SC2154 # common.sh comes first.
command -v npm >/dev/null || fail "the sandbox has no npm to install $1 with: install Node.js, or choose an image that has it"
draft=$state/install.new
rm -rf "$draft" && mkdir -p "$draft" && cd "$draft" || exit
# Newer npm runs only the install scripts that the project allows.
printf '{"private":true,"allowScripts":{"%s":true}}\n' "$1" >package.json
npm install --no-audit --no-fund --no-update-notifier --engine-strict --loglevel=error --fetch-retries=1 --fetch-retry-mintimeout=1000 \
	--ignore-scripts="$4" --cache "$draft/cache" "$1@$2" >log 2>&1 || fail "$(grep -v -e 'complete log' -e '^npm error *$' log | head -n 8)"
"node_modules/.bin/$3" --version >log 2>&1 </dev/null || fail "$3 does not run in the sandbox: $(tail -n 5 log)"
version=$(node -p 'require(process.argv[1]).version' "$draft/node_modules/$1/package.json") || exit
rm -rf cache log "$state/install" && mkdir "$state/install" && mv "$draft" "$state/install/$version" && echo "$version"
