// Package engine holds every operation of sandbar, once. The panel, the command
// line and the MCP server only present it.
package engine

import (
	"context"
	"fmt"
	"sync"

	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// Options is what an engine is opened with.
type Options struct {
	// Dir is the folder to work in; "" is the current one.
	Dir     string
	Getenv  func(string) string
	Catalog providers.Catalog
}

// Caller is who an operation is done for.
type Caller struct {
	// Origin is recorded in the sandboxes that the caller creates. Every origin
	// but model.FromMCP is a person.
	Origin model.Origin
	// Account names the account to use; "" is the configured one.
	Account string
	// Session identifies an agent's session, whose sandboxes count as its children.
	Session string
	// Ask puts an approval to the caller. When nil, what needs one fails.
	Ask approval.Asker
	// DiscardWork gives up an agent's unpulled work along with its home, unasked.
	DiscardWork bool
	// Report is told what an operation is doing. It may be nil, and may be called
	// from several goroutines.
	Report func(Notice)
}

// Notice is a line for the user that is not an operation's result. Its text may
// come from a stranger: a face makes it printable.
type Notice struct {
	Text string
	// Step marks progress, which the next notice or the result supersedes.
	Step bool
}

// Engine does operations for one caller in one checkout. It is safe for
// concurrent use, and cheap to derive with As.
type Engine struct {
	*process
	checkout model.Checkout
	caller   Caller
}

// process is what the engines derived from one Open have in common.
type process struct {
	getenv  func(string) string
	catalog providers.Catalog
	paths   records.Paths
	store   *records.Store

	// open ends at Close. Work that outlives its call runs in background, under it.
	open       context.Context
	close      context.CancelFunc
	background sync.WaitGroup

	salt     func() (string, error)
	clients  clientCache
	stops    stopSignals
	jobs     jobState
	previews previewState
}

// Open finds the checkout and the folders. It reads no configuration and calls
// no provider, so that a first frame can follow at once.
func Open(options Options) (*Engine, error) {
	paths, err := records.Locate(options.Getenv)
	if err != nil {
		return nil, err
	}
	checkout, err := findCheckout(options.Dir)
	if err != nil {
		return nil, err
	}
	p := &process{getenv: options.Getenv, catalog: options.Catalog, paths: paths, store: records.NewStore(paths.Records)}
	p.open, p.close = context.WithCancel(context.Background())
	p.salt = sync.OnceValues(p.loadSalt)
	return &Engine{process: p, checkout: checkout}, nil
}

// Close ends what the engine runs in this process, such as preview proxies.
// Sandboxes and their jobs carry on.
func (e *Engine) Close() {
	e.close()
	e.background.Wait()
}

// As returns the engine acting for a caller.
func (e *Engine) As(caller Caller) *Engine {
	return &Engine{process: e.process, checkout: e.checkout, caller: caller}
}

// In returns the engine working in another folder.
func (e *Engine) In(dir string) (*Engine, error) {
	checkout, err := findCheckout(dir)
	if err != nil {
		return nil, err
	}
	return &Engine{process: e.process, checkout: checkout, caller: e.caller}, nil
}

// Checkout is where the engine works.
func (e *Engine) Checkout() model.Checkout { return e.checkout }

// Paths are the folders in which things are kept.
func (e *Engine) Paths() records.Paths { return e.paths }

func (e *Engine) sources() config.Sources {
	return config.Sources{Paths: e.paths, Getenv: e.getenv, Catalog: e.catalog, Checkout: e.checkout}
}

// trustedConfig is for operations that a project's files would affect. It is read
// afresh each time, so that a long-lived panel or server sees edits.
func (e *Engine) trustedConfig() (*config.Config, error) {
	cfg, err := config.Load(e.sources())
	if err != nil {
		return nil, err
	}
	return cfg, cfg.Usable()
}

// takeTurn takes a lock among this machine's processes, and says so if it must wait.
func (e *Engine) takeTurn(ctx context.Context, lock, holder string) (unlock func(), err error) {
	if unlock, err = records.TryLock(lock); unlock != nil || err != nil {
		return unlock, err
	}
	e.step("waiting for %s", holder)
	return records.Lock(ctx, lock)
}

func (e *Engine) step(format string, args ...any) {
	e.report(Notice{Text: fmt.Sprintf(format, args...), Step: true})
}

func (e *Engine) notice(format string, args ...any) {
	e.report(Notice{Text: fmt.Sprintf(format, args...)})
}

func (e *Engine) report(notice Notice) {
	if e.caller.Report != nil {
		e.caller.Report(notice)
	}
}
