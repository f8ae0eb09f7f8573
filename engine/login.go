package engine

import (
	"context"
	"errors"

	"sandbar/model"
	"sandbar/providers"
)

// Login signs the user in to the server of managed accounts, or to the usual one
// when server is "". It reads no project's files, so that none can choose the server.
func (e *Engine) Login(ctx context.Context, server string, show func(providers.LoginPrompt)) (providers.LoginResult, error) {
	definition, ok := e.catalog.Find(model.Managed, "")
	if !ok || definition.Login == nil {
		return providers.LoginResult{}, errors.New("no provider here has a login")
	}
	return definition.Login(ctx, providers.Host{Getenv: e.getenv, Home: e.paths.Home, StateDir: e.paths.State}, server, show)
}
