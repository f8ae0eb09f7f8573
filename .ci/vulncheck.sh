#!/usr/bin/env bash
# Checks the program against Go's vulnerability database. CI runs it where
# SANDBAR_VULNCHECK=1 says that the machine can reach that database.
set -euo pipefail
go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 .
