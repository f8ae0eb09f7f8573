#!/bin/sh
# Keeps one service running, and leads its process group. $1 is its folder, $2 its
# port, $3 its secret's hash, $4 the project folder and $5 noVNC's pages.
dir=$1 port=$2 hash=$3 project=$4 pages=$5
echo "$$" >"$dir/pid"
cd "$project" || cd || exit
# A program that this shell starts in the background would otherwise ignore Ctrl-C.
if env --default-signal=INT true 2>/dev/null; then plain='env --default-signal=INT,QUIT'; else plain=; fi

# Restarts a program, until it has ended early six times in a row.
keep() {
	early=0
	while [ "$early" -le 5 ]; do
		began=$(date +%s)
		("$@")
		echo "sandbar: $1 ended with code $?"
		[ "$(($(date +%s) - began))" -lt 30 ] || early=0
		sleep "$((1 << early >> 1)).2"
		early=$((early + 1))
	done
	echo "sandbar: gave up on $1"
	kill 0
}

gate() { exec perl "$dir/gate.pl" "$dir" "$port" "$hash" "$@"; }

terminal() {
	rm -f "$dir/socket" "$dir/ttyd.sock"
	# ttyd knows a socket by its name's ending, and became read-only by default in 1.7.4.
	ln -s ttyd.sock "$dir/socket"
	writable=$(ttyd --help 2>&1 | sed -n 's/.*\(--writable\).*/\1/p')
	exec $plain ttyd --interface "$dir/ttyd.sock" --debug 3 ${writable:+"$writable"} "$(command -v bash || echo sh)"
}

editor() {
	rm -f "$dir/socket"
	exec $plain code-server --socket "$dir/socket" --socket-mode 600 --auth none \
		--disable-telemetry --disable-update-check --disable-workspace-trust "$project"
}

screen() {
	rm -f /tmp/.X1-lock /tmp/.X11-unix/X1
	mkdir -p /tmp/.X11-unix
	exec Xvfb :1 -screen 0 1280x720x24 -nolisten tcp -noreset
}

await_screen() {
	export DISPLAY=:1
	until perl -MIO::Socket::UNIX -e 'exit !IO::Socket::UNIX->new(Peer => "/tmp/.X11-unix/X1")'; do sleep 0.2; done
}

windows() {
	await_screen
	# Without this, fluxbox greets with an error about wallpaper programs.
	[ -e "$HOME/.fluxbox" ] || { mkdir "$HOME/.fluxbox" && echo 'background: unset' >"$HOME/.fluxbox/overlay"; }
	! command -v xterm >/dev/null || $plain xterm &
	exec $plain fluxbox
}

vnc() {
	rm -f "$dir/socket"
	await_screen
	exec x11vnc -display :1 -unixsock "$dir/socket" -rfbport 0 -rfbportv6 0 -noipv6 -forever -shared -nopw -quiet
}

case ${dir##*/} in
desktop)
	keep screen &
	keep windows &
	keep vnc &
	keep gate "$pages" '/vnc.html?autoconnect=true&reconnect=true&resize=scale' &
	;;
*)
	keep "${dir##*/}" &
	keep gate &
	;;
esac
wait
