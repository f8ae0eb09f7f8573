#!/bin/sh
# AppArmor before version 4 restricts no user namespace, and rejects this profile.
set -e
if [ "$1" = configure ] && [ -e /etc/apparmor.d/abi/4.0 ]; then
	cp /usr/share/sandbar/apparmor-profile /etc/apparmor.d/sandbar
	if aa-enabled --quiet 2>/dev/null; then
		apparmor_parser --replace /etc/apparmor.d/sandbar
	fi
fi
