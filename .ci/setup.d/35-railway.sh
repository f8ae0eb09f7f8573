# shellcheck shell=bash
# Railway's emulator runs the real command server.
command -v node >/dev/null || apt_install nodejs
