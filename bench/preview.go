package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httputil"
	"net/url"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"sandbar/engine"
	"sandbar/providers/wire"
)

func init() { groups["preview"] = measurePreview }

func measurePreview(l *lab) {
	const port = 3000
	site := l.program("sandbar/bench/programs/site")
	u := l.user(l.freshTree(20))
	l.run("", "cp", site, filepath.Join(u.dir, "site"))
	eng, ref := u.create()
	u.syncing(eng, ref)()
	must(eng.Preview(l.ctx, ref, engine.PreviewOptions{Port: port, Command: fmt.Sprint("./site 127.0.0.1:", port)}))
	preview := must(eng.ServePreview(l.ctx, ref, port))
	browser := &http.Client{Transport: wire.Transport, Jar: must(cookiejar.New(nil))}
	check(fetch(browser, preview.URL))
	ours := must(url.Parse(preview.URL))

	outside := u.start(site, "127.0.0.1:0")
	announced := must(outside.StdoutPipe())
	check(outside.Start())
	l.later(func() { _, _ = outside.Process.Kill(), outside.Wait() })
	var address string
	must(fmt.Fscanln(announced, &address))
	bare := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	bare.Transport = wire.Transport
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	l.later(func() { _ = listener.Close() })
	go func() { _ = http.Serve(listener, bare) }()

	for _, load := range []struct {
		work        string
		count, size int
	}{{"2,000 small requests through a preview", 2000, 2 << 10}, {"256 MiB through a preview", 4, 64 << 20}} {
		through := func(host string) func() {
			return func() { fetchMany(browser, fmt.Sprintf("http://%s/%d", host, load.size), load.count) }
		}
		times := race(5, nil, through(ours.Host), through(listener.Addr().String()))
		compare(load.work, times[0], "a bare `ReverseProxy`", times[1], 1/0.8)
	}
}

func fetchMany(browser *http.Client, address string, count int) {
	var requests errgroup.Group
	requests.SetLimit(4)
	for range count {
		requests.Go(func() error { return fetch(browser, address) })
	}
	check(requests.Wait())
}

func fetch(browser *http.Client, address string) error {
	resp, err := browser.Get(address)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the proxy answered %s", resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}
