// Package vercel is the adapter for Vercel Sandbox. A sandbox is managed by its
// name, which is its id here, and used through its current session.
package vercel

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// Home is the home folder of the user of Vercel's runtimes.
const Home = "/home/vercel-sandbox"

const (
	maxTags  = 5
	maxVCPUs = 8
)

var runtimes = []string{"node24", "node26", "node22", "python3.13"}

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:        "vercel",
	Title:       "Vercel",
	Mode:        model.Direct,
	KeyVariable: "VERCEL_TOKEN",
	Fields: []providers.Field{
		{Name: "teamId", Kind: providers.StringField, Required: true, Variable: "VERCEL_TEAM_ID", Help: "The team that is billed."},
		{Name: "projectId", Kind: providers.StringField, Required: true, Variable: "VERCEL_PROJECT_ID", Help: "The project that holds the sandboxes."},
		{Name: "runtime", Kind: providers.StringField, Choices: runtimes, Help: "The runtime; node24 by default."},
		{Name: "vcpus", Kind: providers.IntegerField, Help: "Virtual CPUs, from 1 to 8, each with 2 GiB of memory; 2 by default."},
		{Name: "snapshot", Kind: providers.StringField, Help: "A snapshot to start from instead of the runtime."},
		{Name: "apiUrl", Kind: providers.StringField, Help: "The API's address; https://vercel.com/api by default."},
	},
	Capabilities: func(providers.Account) providers.Capabilities {
		return providers.Capabilities{
			Home:          Home,
			Expiry:        providers.ExpiryHard,
			MaxLifetime:   5 * time.Hour,
			Pause:         providers.PauseKeepsFiles,
			Snapshots:     providers.SnapshotsStop,
			Extends:       true,
			Terminal:      true,
			Resources:     true,
			Previews:      providers.PreviewsPublic,
			MinPort:       1,
			MaxPort:       65535,
			StreamsOutput: true,
			TextOutput:    true,
			Secrets:       providers.SecretsInEnv,
			MaxScript:     120 << 10,
		}
	},
	Open: open,
}

type fields struct {
	TeamID    string `json:"teamId"`
	ProjectID string `json:"projectId"`
	Runtime   string `json:"runtime"`
	VCPUs     int    `json:"vcpus"`
	Snapshot  string `json:"snapshot"`
	APIURL    string `json:"apiUrl"`
}

func (f fields) validate() error {
	switch {
	case f.TeamID == "":
		return errors.New("teamId is missing; it is in the team's settings at Vercel")
	case f.ProjectID == "":
		return errors.New("projectId is missing; it is in the project's settings at Vercel")
	case !slices.Contains(runtimes, f.Runtime):
		return fmt.Errorf("runtime is %q; use one of %s", f.Runtime, strings.Join(runtimes, ", "))
	case f.VCPUs < 1 || f.VCPUs > maxVCPUs:
		return fmt.Errorf("vcpus is %d; use 1 to %d", f.VCPUs, maxVCPUs)
	}
	return nil
}

type adapter struct {
	account string
	fields
	api wire.API
	// sessions holds the id of each running sandbox's session.
	sessions providers.Memo[string]
	// exposing is held while a port is added, since that replaces the whole list.
	exposing sync.Mutex
	// storedDir notes the snapshots that pauses have left.
	storedDir string
}

func open(account providers.Account) (providers.Provider, error) {
	a := &adapter{account: account.Name, Runtime: runtimes[0], VCPUs: 2}
	if err := providers.Decode(account, &a.fields); err != nil {
		return nil, err
	}
	if err := a.validate(); err != nil {
		return nil, fmt.Errorf("account %s: %w", account.Name, err)
	}
	var err error
	if a.api, err = wire.Bearer(account, "apiUrl", cmp.Or(a.APIURL, "https://vercel.com/api"), classify); err != nil {
		return nil, err
	}
	a.storedDir = filepath.Join(account.Host.StateDir, "vercel", "paused-v1",
		model.HashText(strings.Join([]string{a.api.Base.Host, a.TeamID, a.ProjectID, account.Name}, " "))[:16])
	return a, nil
}
