package config

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// accountVariable selects an account, over every file.
const accountVariable = "SANDBAR_ACCOUNT"

// Account is an account that is ready to be opened.
type Account struct {
	providers.Account
	Definition providers.Definition
	// File is where the account is defined, or "" for one that needs no file.
	File string
	// CredentialSource says where the key comes from, without revealing it.
	CredentialSource string
}

// entry is an account as it is written. It is checked only when it is used, so
// that a broken one leaves the others usable.
type entry struct {
	name string
	from *source
	// node is the object that holds the fields, and perhaps options beside them.
	node   jsonc.Node
	inline bool
}

// selection is the account that the files choose: by an account option, or by
// holding one inline.
type selection struct {
	from   *source
	option jsonc.Node
	name   string
}

func namesAnAccount(_ *Config, _ *source, value jsonc.Node) error {
	name, err := value.Text()
	if err == nil && name == "" {
		return value.Errorf("is empty; name an account, or remove it")
	}
	return err
}

func hasValidNames(_ *Config, _ *source, value jsonc.Node) error {
	members, err := value.Members()
	for _, member := range members {
		if err := checkName(member.Key); err != nil {
			return member.Errorf("%w", err)
		}
	}
	return err
}

// checkName applies the rule for the names of accounts and environments.
func checkName(name string) error {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > 63 || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"_.-") != "" {
		return fmt.Errorf("a name starts with a letter or digit, and holds at most 63 letters, digits, %q, %q and %q", '_', '.', '-')
	}
	return nil
}

// entries lists a source's accounts. An inline one is named after its provider,
// as that is written.
func (s Sources) entries(from *source) []entry {
	var entries []entry
	members, _ := from.options.Get(accountsOption).Members()
	for _, member := range members {
		entries = append(entries, entry{name: member.Key, from: from, node: member})
	}
	if len(from.inline) > 0 && (from.own || len(members) == 0) {
		provider, _ := from.options.Get(providerField).Text()
		entries = append(entries, entry{name: cmp.Or(provider, s.managed().Name), from: from, node: from.options, inline: true})
	}
	return entries
}

func (s Sources) managed() providers.Definition {
	definition, _ := s.Catalog.Find(model.Managed, "")
	return definition
}

func (c *Config) collectAccounts(from *source) {
	entries := c.sources.entries(from)
	for _, written := range entries {
		if written.inline {
			// If this fails, so does the account, with the same cause.
			if name, err := c.sources.expand(written.name, from.dir); err == nil {
				written.name = name
			}
		}
		// Gitterm's files always choose. One of sandbar's may only add to the others.
		if written.inline || !from.own && len(entries) == 1 {
			c.selection = selection{name: written.name}
		}
		c.accounts = slices.DeleteFunc(c.accounts, func(earlier entry) bool { return earlier.name == written.name })
		c.accounts = append(c.accounts, written)
	}
	if option := from.options.Get(accountOption); option.Exists() {
		c.selection = selection{from: from, option: option}
	}
}

// Account resolves the account with that name, or the selected one for "".
func (c *Config) Account(ctx context.Context, name string) (Account, error) {
	if name != "" {
		return c.named(name)
	}
	if name = strings.TrimSpace(c.sources.Getenv(accountVariable)); name != "" {
		account, err := c.named(name)
		if err != nil {
			err = fmt.Errorf("%s: %w", accountVariable, err)
		}
		return account, err
	}
	name, err := c.selectedName()
	switch {
	case err != nil:
		return Account{}, err
	case name == "":
		return c.machineDefault(ctx)
	}
	account, err := c.named(name)
	if err != nil && c.selection.option.Exists() && c.entry(name) == nil {
		err = c.selection.option.Errorf("%w", err)
	}
	return account, err
}

// selectedName is the account that the files choose, or "" when they hold none.
func (c *Config) selectedName() (string, error) {
	switch {
	case c.selection.option.Exists():
		return c.sources.text(c.selection.option, c.selection.from.dir)
	case c.SelectsNone():
		return "", fmt.Errorf("there are several accounts and none is selected: pass --account, or set %q in %s to one of %s",
			accountOption, c.accounts[len(c.accounts)-1].from.file, strings.Join(c.AccountNames(), ", "))
	case c.selection.name == "" && len(c.accounts) == 1:
		return c.accounts[0].name, nil
	}
	return c.selection.name, nil
}

func (c *Config) entry(name string) *entry {
	if i := slices.IndexFunc(c.accounts, func(e entry) bool { return e.name == name }); i >= 0 {
		return &c.accounts[i]
	}
	return nil
}

func (c *Config) named(name string) (Account, error) {
	if written := c.entry(name); written != nil {
		return c.sources.resolve(*written)
	}
	known := c.AccountNames()
	for _, definition := range c.sources.Catalog {
		if definition.Name == name {
			return c.sources.implicit(definition)
		}
		if !slices.Contains(known, definition.Name) {
			known = append(known, definition.Name)
		}
	}
	return Account{}, fmt.Errorf("%w: %s; %s", ErrNoAccount, name, model.Suggest(name, known))
}

// AccountNames lists every account that can be asked for sandboxes: the
// configured ones, those that a vendor's key variable or a saved login makes,
// and those on this machine.
func (c *Config) AccountNames() []string {
	var names []string
	for _, written := range c.accounts {
		names = append(names, written.name)
	}
	for _, definition := range c.sources.Catalog {
		if c.entry(definition.Name) == nil && c.sources.offers(definition) {
			names = append(names, definition.Name)
		}
	}
	return names
}

// SelectsNone reports whether there are several accounts, and nothing says which to use.
func (c *Config) SelectsNone() bool {
	return len(c.accounts) > 1 && c.selection.name == "" && !c.selection.option.Exists() && strings.TrimSpace(c.sources.Getenv(accountVariable)) == ""
}

// DefinesAccounts reports whether any file defines or selects an account.
func (c *Config) DefinesAccounts() bool { return len(c.accounts) > 0 || c.selection.option.Exists() }
