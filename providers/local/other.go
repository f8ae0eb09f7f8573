//go:build !linux

package local

import (
	"context"

	"sandbar/providers"
)

var needsLinux = providers.Obstacle{
	Problem: "local sandboxes need Linux",
	Fix:     "start Docker Desktop, OrbStack, Colima or Podman; sandbar then uses the docker account",
	Fatal:   true,
}

func launch(context.Context, folder, *description, plan) error {
	return providers.Errorf(providers.ErrRefused, "%s: %s", needsLinux.Problem, needsLinux.Fix)
}

func diagnose(context.Context, providers.Account) []providers.Obstacle {
	return []providers.Obstacle{needsLinux}
}
