# shellcheck shell=bash
# The official TypeScript client of the Model Context Protocol.

npm_sdk mcp @modelcontextprotocol/client@2.6.0
