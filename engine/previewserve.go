package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"sandbar/engine/approval"
	"sandbar/engine/preview"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// previewState holds the ports that this process has reached, and their proxies.
type previewState struct {
	mu        sync.Mutex
	upstreams map[portKey]*preview.Upstream
	proxies   map[portKey]*servedPort
}

type portKey struct {
	ref  model.Ref
	port int
}

type servedPort struct {
	proxy *preview.Proxy
	stop  context.CancelFunc
	// stopping is closed when the proxy begins to stop, and done when it has.
	stopping <-chan struct{}
	done     chan struct{}
}

// upstream returns the way to a port. It never resumes a sandbox.
func (e *Engine) upstream(ref model.Ref, port int) *preview.Upstream {
	s, key := &e.previews, portKey{ref, port}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.upstreams == nil {
		s.upstreams, s.proxies = map[portKey]*preview.Upstream{}, map[portKey]*servedPort{}
	}
	if s.upstreams[key] == nil {
		// It outlives the call, and so the caller that notices would go to.
		quiet := e.As(Caller{})
		s.upstreams[key] = preview.NewUpstream(port, func(ctx context.Context) (providers.Endpoint, error) {
			at, err := quiet.attach(ctx, ref, looking)
			if err == nil {
				err = at.owner.checkPort(port)
			}
			if err != nil {
				return providers.Endpoint{}, err
			}
			if !mayExpose(at, port) {
				return providers.Endpoint{}, fmt.Errorf("%w: open port %d with `sandbar preview --public` first", ErrOnlyPublic, port)
			}
			if service, ok := at.ServiceOn(port); ok {
				return quiet.reachService(ctx, at.box, ref, service)
			}
			return at.box.Port(ctx, port, visibilityOf(at, port))
		})
		context.AfterFunc(e.open, s.upstreams[key].Close)
	}
	return s.upstreams[key]
}

// PreviewLink is a way into a loopback proxy.
type PreviewLink struct {
	// URL lets one browser in, once.
	URL string
	// Address is URL without its token. It stays the same across restarts.
	Address string
	// Done is closed when the proxy has stopped.
	Done <-chan struct{}
}

// ServePreview starts this process's proxy for a port unless it is running, and
// returns a fresh link. The proxy lasts until Close, ClosePreview or the sandbox's end.
func (e *Engine) ServePreview(ctx context.Context, ref model.Ref, port int) (PreviewLink, error) {
	at, err := e.attach(ctx, ref, looking)
	if err == nil {
		err = at.owner.checkPort(port)
	}
	if err == nil {
		err = e.approve(ctx, at.cfg, at.owner.account, approval.Request{
			Action:    approval.Browser,
			Resources: []string{fmt.Sprintf("%s:%s:%d", at.Account, at.ID, port)},
			Always:    []string{at.Account + ":*"},
			Question:  fmt.Sprintf("Serve port %d of %s to this machine's browser?", port, at.Name),
			Details:   []approval.Detail{{Label: "Note", Value: "pages from the sandbox will run in your browser, under a localhost name of their own"}},
		})
	}
	upstream := e.upstream(ref, port)
	if err == nil {
		_, err = upstream.Endpoint(ctx)
	}
	if err != nil {
		return PreviewLink{}, err
	}
	served, err := e.As(Caller{}).serve(portKey{ref, port}, upstream)
	if err != nil {
		return PreviewLink{}, err
	}
	return PreviewLink{URL: served.proxy.Link(), Address: served.proxy.Address(), Done: served.done}, nil
}

func (e *Engine) serve(key portKey, upstream *preview.Upstream) (*servedPort, error) {
	e.previews.mu.Lock()
	defer e.previews.mu.Unlock()
	if served := e.previews.proxies[key]; served != nil {
		if !isClosed(served.stopping) {
			return served, nil
		}
		<-served.done
	}
	row, err := e.Row(key.ref)
	if err != nil {
		return nil, err
	}
	identity := records.Document[preview.Identity](filepath.Join(e.paths.SandboxState(key.ref), "preview-"+strconv.Itoa(key.port)+".json"))
	proxy, err := preview.Listen(upstream, identity, func(ctx context.Context, seen model.Health, err error) model.Health {
		return e.diagnosePort(ctx, key.ref, seen, err)
	})
	if err != nil {
		return nil, err
	}
	ctx, stop := e.untilStopped(e.open, key.ref)
	served := &servedPort{proxy: proxy, stop: stop, stopping: ctx.Done(), done: make(chan struct{})}
	e.previews.proxies[key] = served
	e.background.Go(func() {
		defer close(served.done)
		proxy.Serve(ctx)
	})
	e.background.Go(func() {
		defer stop()
		e.awaitPortClosed(ctx, key, row.Previews.Find(strconv.Itoa(key.port)) != nil)
	})
	return served, nil
}

// awaitPortClosed returns when the record shows the sandbox gone, or no longer has a
// port that it had: another process may have seen to either.
func (e *Engine) awaitPortClosed(ctx context.Context, key portKey, recorded bool) {
	changes := e.Changes(ctx)
	for ctx.Err() == nil {
		var expired <-chan time.Time
		switch row, err := e.Row(key.ref); {
		case errors.Is(err, records.ErrNoRecord):
			return
		case err != nil:
		case row.State == model.Terminated || recorded && row.Previews.Find(strconv.Itoa(key.port)) == nil:
			return
		case row.Gone(time.Now()):
			if _, err := e.attach(ctx, key.ref, looking); errors.Is(err, ErrGone) {
				return
			}
			expired = time.After(time.Minute)
		case time.Until(row.Deadline()) > 0:
			expired = time.After(time.Until(row.Deadline()))
		}
		select {
		case <-changes:
		case <-expired:
		case <-ctx.Done():
		}
	}
}

// ClosePreview stops a port's proxy and server job, and removes it from the record.
func (e *Engine) ClosePreview(ctx context.Context, ref model.Ref, port int) error {
	row, err := e.Row(ref)
	if err != nil {
		return err
	}
	recorded := row.Previews.Find(strconv.Itoa(port))
	e.previews.mu.Lock()
	served := e.previews.proxies[portKey{ref, port}]
	e.previews.mu.Unlock()
	if served != nil {
		served.stop()
		<-served.done
	} else if recorded == nil {
		return fmt.Errorf("%s has no preview on port %d", row.Name, port)
	}
	if err := e.stopService(ctx, row, port); err != nil {
		return err
	}
	job, running := serverOf(row, port)
	if running {
		if _, err := e.CancelJob(ctx, ref, job.ID); err != nil {
			return err
		}
	} else if recorded != nil && recorded.Public {
		e.notice("whatever listens on port %d stays public until it or the sandbox ends", port)
	}
	_, err = e.store.Update(ref, func(record *model.Sandbox) error {
		record.Previews = slices.DeleteFunc(record.Previews, func(p model.Preview) bool { return p.Port == port })
		return nil
	})
	return err
}
