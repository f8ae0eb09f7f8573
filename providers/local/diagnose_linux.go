package local

import (
	"context"

	"sandbar/providers"
)

func diagnose(context.Context, providers.Account) []providers.Obstacle { return nil }
