#!/bin/sh
# What starts and stops services. $root holds a folder for each, and $keeper and
# $gate are the text of the programs that go in it.
# shellcheck disable=SC2154
cd /
PATH=$PATH:$HOME/.local/bin

# Succeeds if the keeper of $dir runs with $1 among its arguments.
kept_with() {
	{ read -r pid <"$dir/pid" && read -r arguments <"/proc/$pid/cmdline"; } 2>/dev/null
	case ${arguments:-} in *"$dir/keeper.sh"*"$1"*) arguments= && return 0 ;; esac
	arguments=
	return 1
}

stop() {
	dir=$root/$1
	if kept_with ''; then
		kill -TERM "-$pid"
		for _ in 1 2 3 4 5 6 7 8 9 10; do ! kill -0 "-$pid" 2>/dev/null || sleep 0.1; done
		kill -KILL "-$pid" 2>/dev/null
	fi
	rm -rf "$dir"
}

# Prints "NAME running", "NAME missing PACKAGER PROGRAM..." or "NAME failed WHY".
start() {
	name=$1 port=$2 hash=$3 dir=$root/$1 missing='' pages=''
	shift 3
	if kept_with "$hash" && [ -e "$dir/listening" ]; then
		echo "$name running"
		return
	fi
	for program in perl "$@"; do
		case $program in
		novnc)
			for pages in "$HOME/.local/share/novnc" /usr/local/share/novnc /usr/share/novnc /usr/share/webapps/novnc /opt/novnc ''; do
				[ ! -e "$pages/vnc.html" ] || break
			done
			[ -n "$pages" ]
			;;
		*) command -v "$program" >/dev/null ;;
		esac || missing="$missing $program"
	done
	if [ -n "$missing" ]; then
		for packager in apt-get dnf unknown; do ! command -v "$packager" >/dev/null || break; done
		echo "$name missing $packager $(id -u)$missing"
		return
	fi
	stop "$name"
	# shellcheck disable=SC2174
	mkdir -p -m 700 "$dir" && printf %s "$keeper" >"$dir/keeper.sh" && printf %s "$gate" >"$dir/gate.pl" || exit
	perl -MPOSIX -e 'fork and exit; POSIX::setsid(); exec @ARGV' sh "$dir/keeper.sh" "$dir" "$port" "$hash" "$project" "$pages" \
		</dev/null >>"$dir/log" 2>&1 9>&-
	ticks=0
	while [ ! -e "$dir/listening" ] && [ "$((ticks += 1))" -lt 400 ]; do
		why=$(sed -n "/^port $port: /{p;q;}" "$dir/log")
		[ -z "$why" ] || break
		sleep 0.02
	done
	if [ -e "$dir/listening" ]; then
		echo "$name running"
	else
		echo "$name failed ${why:-it did not start in time}"
		stop "$name"
	fi
}

# Two clients may open a service at once.
mkdir -p "$root" && exec 9>"$root/lock" || exit
! command -v flock >/dev/null || flock 9
