package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

// rsyncing returns a contender that mirrors a tree. Git's own files and what Git
// ignores stay out, as they do for sandbar.
func (l *lab) rsyncing(from tree, to string, flags ...string) func() {
	argv := append([]string{"rsync", "-a", "--delete", "--exclude=.git", "--exclude=node_modules"}, flags...)
	return func() { l.run("", append(argv, from.dir+"/", to)...) }
}

// rsyncDaemon serves an empty folder at the far end of the link.
func (l *lab) rsyncDaemon(through *link) (url, dir string) {
	dir = l.folder()
	config := filepath.Join(dir, "rsyncd.conf")
	settings := "use chroot = no\nreverse lookup = no\nmunge symlinks = no\nlog file = /dev/null\n"
	if os.Getuid() == 0 {
		settings += "uid = 0\ngid = 0\n"
	}
	writeFile(config, fmt.Appendf(nil, "%s[files]\npath = %s\nread only = no\n", settings, dir))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	l.later(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			// Given a socket as its input, rsync serves that one connection.
			socket, _ := conn.(*net.TCPConn).File()
			daemon := exec.CommandContext(l.ctx, "rsync", "--daemon", "--config="+config)
			daemon.Stdin, daemon.Stdout = socket, socket
			go func() {
				_ = daemon.Run()
				_, _ = socket.Close(), conn.Close()
			}()
		}
	}()
	return "rsync://" + through.to(listener.Addr().String()) + "/files/", dir
}
