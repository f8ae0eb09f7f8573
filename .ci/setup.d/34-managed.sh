# shellcheck shell=bash
# The tRPC client that Gitterm's own tools use, which drives the emulated server.

npm_sdk trpc @trpc/client@11.37.2 @trpc/server@11.37.2
