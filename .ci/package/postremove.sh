#!/bin/sh
set -e
if [ "$1" = remove ] && [ -e /etc/apparmor.d/sandbar ]; then
	apparmor_parser --remove /etc/apparmor.d/sandbar 2>/dev/null || true
	rm /etc/apparmor.d/sandbar
fi
