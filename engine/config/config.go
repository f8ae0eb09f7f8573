// Package config reads the user's and the project's configuration, and decides
// how much of the project's may be used.
package config

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// ErrUntrusted means that a project's files would change what a command does,
// and have not been trusted.
var ErrUntrusted = errors.New("the project's settings are not trusted")

// ErrNoAccount means that no account has the name that was asked for.
var ErrNoAccount = errors.New("no such account")

const defaultMaxSourceMiB = 1024

// Sources says where configuration comes from.
type Sources struct {
	Paths   records.Paths
	Getenv  func(string) string
	Catalog providers.Catalog
	// Checkout is zero for the user's configuration alone.
	Checkout model.Checkout
}

// UserFile is the path of the user's own configuration, which need not exist.
func (s Sources) UserFile() string { return ownFileIn(s.Paths.Config) }

// ProjectFile is the path of the repository's configuration, which need not exist.
func (s Sources) ProjectFile() string {
	return ownFileIn(filepath.Join(s.Checkout.Root, ".sandbar"))
}

func ownFileIn(dir string) string {
	return firstExisting(filepath.Join(dir, "config.jsonc"), filepath.Join(dir, "config.json"), filepath.Join(dir, "config.jsonc"))
}

// firstExisting returns the first path that exists, or else the last.
func firstExisting(paths ...string) string {
	last := len(paths) - 1
	for _, path := range paths[:last] {
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return paths[last]
}

// Config is the configuration in force. Of a project that is not trusted it
// holds only Exclude.
type Config struct {
	// Limits holds only those that are set. LimitsFor says which bind an account.
	Limits           model.Limits
	Exclude, Include []string
	MaxSourceMiB     int
	PublicPreviews   bool
	Snapshots        bool
	Setup            string
	// EnvFiles are absolute paths.
	EnvFiles    []string
	GitBaseline bool
	Permissions []approval.Rule

	sources Sources
	// ownLimits are those of Limits that sandbar's own files set.
	ownLimits model.Limits
	accounts  []entry
	selection selection
	// applied are the sources in force, lowest first, and project all of the project's.
	applied, project []*source
	// withheld says why the project's sources are left out, if they are.
	withheld error
}

// Load reads the configuration. It is called for every operation, so it is quick.
// A project's files cannot make it fail: Trusted reports what is wrong with them.
func Load(sources Sources) (*Config, error) {
	user, err := sources.readUser()
	if err != nil {
		return nil, err
	}
	environment, err := sources.readEnvironment()
	if err != nil {
		return nil, err
	}
	c := &Config{MaxSourceMiB: defaultMaxSourceMiB, sources: sources}
	if c.project, c.withheld = sources.readProject(); c.withheld == nil {
		c.withheld = sources.RequireTrust(gatedFiles(c.project)...)
	}
	for _, from := range slices.Concat(user, c.project, environment) {
		if err := c.apply(from); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Config) apply(from *source) error {
	if from.project && c.withheld != nil {
		patterns, err := from.options.Get(excludeOption).Texts()
		c.Exclude = append(c.Exclude, patterns...)
		return err
	}
	c.applied = append(c.applied, from)
	c.collectAccounts(from)
	return c.applyOptions(from)
}

// Trusted returns an error that names the file, if a project's file was left
// out: an ErrUntrusted for lack of trust, or what is wrong with it.
func (c *Config) Trusted() error { return c.withheld }

// Usable returns why sandboxes may not be made or used in the checkout, if so.
// Listing and destroying them goes on regardless.
func (c *Config) Usable() error { return cmp.Or(c.withheld, c.sources.switchedOff()) }

// LimitsFor returns the limits of an account, defaults included. Gitterm's files
// were written to cap a bill, so they do not bind a provider on this machine.
func (c *Config) LimitsFor(onThisMachine bool) model.Limits {
	set := c.Limits
	if onThisMachine {
		set = c.ownLimits
	}
	return set.Over(model.DefaultLimits(onThisMachine))
}
