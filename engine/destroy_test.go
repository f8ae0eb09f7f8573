package engine_test

import (
	"context"
	"testing"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/local"
)

// overrunning finishes each deletion just after the time for it has run out.
type overrunning struct {
	providers.Provider
	timeUp func()
}

func (o overrunning) Destroy(ctx context.Context, id string) error {
	defer o.timeUp()
	return o.Provider.Destroy(ctx, id)
}

func TestADeletionThatEndsLateIsNoFailure(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "local"))
	ctx, timeUp := context.WithCancel(t.Context())
	defer timeUp()
	slow := local.Definition
	slow.Open = func(account providers.Account) (providers.Provider, error) {
		provider, err := local.Definition.Open(account)
		return overrunning{provider, timeUp}, err
	}
	eng := testenv.Must(engine.Open(engine.Options{Dir: b.Dir, Getenv: b.Getenv, Catalog: providers.Catalog{slow}}))
	defer eng.Close()
	if row, err := eng.As(b.Caller()).Destroy(ctx, b.ref); err != nil || row.State != model.Terminated {
		t.Errorf("the sandbox is %s: %v", row.State, err)
	}
}
