// Package opencomputer is the adapter for OpenComputer.
package opencomputer

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	defaultServer  = "https://app.opencomputer.dev"
	serverVariable = "OPENCOMPUTER_API_URL"
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:        "opencomputer",
	Title:       "OpenComputer",
	Mode:        model.Direct,
	KeyVariable: "OPENCOMPUTER_API_KEY",
	Fields: []providers.Field{
		providers.UnboundedLifetimeField,
		{Name: "template", Kind: providers.StringField, Help: "Template to start from. Default: base."},
		{Name: "snapshot", Kind: providers.StringField, Help: "Name of a prebuilt snapshot to start from, in place of template."},
		{Name: "memoryMB", Kind: providers.IntegerField, Help: "1024 or 4096 (1 CPU), 8192 (2 CPUs) or 16384 (4 CPUs). Default: 4096."},
		{Name: "diskMB", Kind: providers.IntegerField, Help: "Disk size, from 20480 (the default) to 262144."},
	},
	Capabilities: func(providers.Account) providers.Capabilities {
		return providers.Capabilities{
			Home:           "/home/sandbox",
			Expiry:         providers.ExpiryIdle,
			Pause:          providers.PauseKeepsAll,
			Snapshots:      providers.SnapshotsPause,
			Terminal:       true,
			Resources:      true,
			SleepsWhenIdle: true,
			Previews:       providers.PreviewsEither,
			// The streaming call drops output for a slow reader and has no end of
			// input, so scripts go through the buffered one.
			TextOutput: true,
			Secrets:    providers.SecretsInEnv,
			MaxScript:  providers.MaxLineScript,
			MaxOutput:  1_000_000,
			MaxWrite:   16 << 20,
			// The hosted service cuts a request at about 100 seconds.
			MaxCall: 80 * time.Second,
		}
	},
	Open: open,
	Credential: func(account providers.Account) model.Secret {
		server, _ := serverOf(account.Host)
		return model.Secret(server+" ") + account.Key
	},
}

type options struct {
	Template string `json:"template"`
	Snapshot string `json:"snapshot"`
	MemoryMB int    `json:"memoryMB"`
	DiskMB   int    `json:"diskMB"`
}

func (o options) check() error {
	switch {
	case o.Template != "" && o.Snapshot != "":
		return errors.New("set template or snapshot, not both")
	case o.MemoryMB != 0 && sizeFor(providers.Resources{MemoryMiB: o.MemoryMB}).MemoryMB != o.MemoryMB:
		return fmt.Errorf("memoryMB is %d: use 1024, 4096, 8192 or 16384", o.MemoryMB)
	case o.DiskMB != 0 && (o.DiskMB < 20480 || o.DiskMB > 262144):
		return fmt.Errorf("diskMB is %d: use 20480 to 262144", o.DiskMB)
	}
	return nil
}

type adapter struct {
	api     wire.API
	account string
	key     model.Secret
	options options
	// tags are those of sandboxes that have any, the account's or not.
	tags providers.Memo[providers.LabelSet]
	// awake is when a sandbox of the account was last known to be running.
	awake providers.Memo[time.Time]
	// claimsDir has a file for each unfinished create, and pausingDir a lock for each
	// sandbox that this machine has paused.
	claimsDir, pausingDir string
}

var (
	_ providers.Pauser         = (*adapter)(nil)
	_ providers.Snapshotter    = (*adapter)(nil)
	_ providers.TerminalOpener = (*adapter)(nil)
)

func open(account providers.Account) (providers.Provider, error) {
	a := &adapter{account: account.Name, key: account.Key}
	if err := providers.Decode(account, &a.options); err != nil {
		return nil, err
	}
	if err := a.options.check(); err != nil {
		return nil, err
	}
	server, err := serverOf(account.Host)
	if err != nil {
		return nil, err
	}
	base, err := wire.ParseOrigin(server)
	if err != nil {
		return nil, fmt.Errorf("%s or api_url in ~/.oc/config.json: %w", serverVariable, err)
	}
	state := filepath.Join(account.Host.StateDir, "opencomputer")
	// Not by key: a create must still be found once the key has been replaced.
	a.claimsDir = filepath.Join(state, "creating-v1", model.HashText(base.Host + " " + account.Name)[:16])
	a.pausingDir = filepath.Join(state, "pausing-v1")
	base.Path = strings.TrimSuffix(base.Path, "/api") + "/api"
	a.api = wire.API{
		Base:     base,
		Header:   http.Header{"X-Api-Key": {account.Key.Reveal()}},
		Secrets:  []model.Secret{account.Key},
		Classify: classify,
	}
	return a, nil
}

// serverOf finds the address where the vendor's own tools do. No account field
// sets it, so that no project's file can.
func serverOf(host providers.Host) (string, error) {
	if address := host.Getenv(serverVariable); address != "" {
		return address, nil
	}
	var config struct {
		APIURL string `json:"api_url"`
	}
	file := filepath.Join(host.Home, ".oc", "config.json")
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return defaultServer, nil
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	// The parser's message is left out because it may quote the key.
	if err != nil || json.Unmarshal(data, &config) != nil {
		return "", fmt.Errorf("cannot read %s as JSON: mend it, or set %s", file, serverVariable)
	}
	return cmp.Or(config.APIURL, defaultServer), nil
}

// errMissing is the service's own 404, of a sandbox or of something inside one.
var errMissing = providers.Errorf(providers.ErrRefused, "not found")

func classify(resp *http.Response, body []byte, failure *providers.Error) {
	var reply struct {
		Error string `json:"error"`
		Limit *int   `json:"limit"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.Error == "" {
		return
	}
	failure.Message = reply.Error
	switch resp.StatusCode {
	case http.StatusForbidden:
		failure.Kind = providers.ErrRefused
	case http.StatusNotFound:
		failure.Kind = errMissing
	case http.StatusGone:
		failure.Kind = providers.ErrNotFound
	case http.StatusTooManyRequests:
		if reply.Limit != nil {
			failure.Kind = providers.ErrQuota
		}
	case http.StatusServiceUnavailable:
		if strings.Contains(reply.Error, "migrating") {
			failure.Kind = providers.ErrBusy
		}
	}
}

// at is a request to one of a sandbox's routes.
func at(method, id, route string) wire.Request {
	return wire.Request{Method: method, Path: "/sandboxes/" + url.PathEscape(id) + route}
}
