# shellcheck shell=bash
# The panel is tested in a real terminal, and with a real pager.

apt_install tmux less
