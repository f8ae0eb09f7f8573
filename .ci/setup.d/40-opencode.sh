# shellcheck shell=bash
# The real OpenCode, for tests that point it at a scripted model.

# The launcher needs an install script, so the tests start the binary itself.
npm_sdk opencode opencode-ai@1.19.6
case $(uname -m) in
aarch64) export SANDBAR_OPENCODE="$SANDBAR_SDKS/opencode/node_modules/opencode-linux-arm64/bin/opencode" ;;
*) export SANDBAR_OPENCODE="$SANDBAR_SDKS/opencode/node_modules/opencode-linux-x64-baseline/bin/opencode" ;;
esac
