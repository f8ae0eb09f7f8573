#!/bin/sh
# Stands in for npm, with no network: it installs agent.sh as every agent. The newest
# version is what the registry variable says, and a registry called "slow" never answers.
newest=${npm_config_registry:-1.0.0}
[ "$newest" != slow ] || exec sleep 600
case $newest in http:*) echo "npm error cannot reach $newest" && exit 1 ;; esac
[ "$1" = install ] || exec echo "$newest"
for wanted; do :; done
package=${wanted%@*} version=${wanted##*@}
[ "$version" != latest ] || version=$newest
[ "$version" != 9.9.9 ] || { echo "npm error notarget No matching version found for $wanted." && exit 1; }
mkdir -p "node_modules/$package" node_modules/.bin
echo "{\"version\":\"$version\"}" >"node_modules/$package/package.json"
sed "s/@VERSION@/$version/" "${0%/*}/../lib/agent.sh" >"node_modules/$package/agent"
chmod +x "node_modules/$package/agent"
for name in opencode opencode2 pi claude; do ln -s "../$package/agent" "node_modules/.bin/$name"; done
