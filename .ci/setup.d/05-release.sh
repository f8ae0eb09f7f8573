# shellcheck shell=bash
conda_install goreleaser=2.11.2
