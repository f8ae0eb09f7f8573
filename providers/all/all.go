// Package all lists the adapters. It is the only package that names them.
package all

import (
	"sandbar/providers"
	"sandbar/providers/boat"
	"sandbar/providers/daytona"
	"sandbar/providers/docker"
	"sandbar/providers/e2b"
	"sandbar/providers/exedev"
	"sandbar/providers/local"
	"sandbar/providers/managed"
	"sandbar/providers/modal"
	"sandbar/providers/opencomputer"
	"sandbar/providers/railway"
	"sandbar/providers/vercel"
)

// Definitions returns every adapter. Of those on this machine, the first that
// can run is the default account.
func Definitions() providers.Catalog {
	return providers.Catalog{
		local.Definition,
		docker.Definition,
		e2b.Definition,
		daytona.Definition,
		vercel.Definition,
		boat.Definition,
		exedev.Definition,
		railway.Definition,
		modal.Definition,
		opencomputer.Definition,
		managed.Definition,
	}
}
