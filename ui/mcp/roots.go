//nolint:staticcheck // The newest protocol deprecates roots, but clients still name their folder with them.
package mcp

import (
	"context"
	"net/url"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbar/engine"
)

// followRoots has the next call ask again when the client's roots have changed.
func (s *server) followRoots(settings *sdk.ServerOptions) {
	settings.RootsListChangedHandler = func(context.Context, *sdk.RootsListChangedRequest) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.rooted = nil
	}
}

// workplace returns the engine in the client's first root, or else where it was opened.
func (c *call) workplace(ctx context.Context) (*engine.Engine, error) {
	s := c.server
	s.mu.Lock()
	eng := s.rooted
	s.mu.Unlock()
	switch {
	case s.KeepDir || c.client.RootsV2 == nil:
		return s.base, nil
	case eng != nil:
		return eng, nil
	}
	dir, err := c.firstRoot(ctx)
	if eng = s.base; err == nil && dir != "" {
		eng, err = s.base.In(dir)
	}
	if err != nil {
		return nil, err
	}
	if eng.Checkout() != s.base.Checkout() {
		s.offerSnapshots(ctx, eng)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rooted = eng
	return eng, nil
}

// firstRoot is "" for a client that names no folder, or does not answer.
func (c *call) firstRoot(ctx context.Context) (string, error) {
	asking, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if listed, _ := input(asking, c, &sdk.ListRootsParams{}, c.first.Session.ListRoots); listed != nil {
		for _, root := range listed.Roots {
			if root == nil {
				continue
			}
			if address, err := url.Parse(root.URI); err == nil && address.Scheme == "file" {
				return address.Path, nil
			}
		}
	}
	return "", ctx.Err()
}
