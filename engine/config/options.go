package config

import (
	"cmp"
	"slices"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// option is one top-level key. An entry in the options table is all that a new
// key needs to be validated, gated, shown for trust and published in the schema.
type option struct {
	name  string
	kind  providers.FieldKind
	reach reach
	// help is one sentence, and effect what a project's value would do.
	help, effect string
	// apply validates the value and stores it. It does no I/O.
	apply func(c *Config, from *source, value jsonc.Node) error
}

// reach says what a project may do with an option.
type reach int

const (
	afterTrust reach = iota
	beforeTrust
	userOnly
)

// The options that are read outside the table too.
const (
	accountOption      = "account"
	accountsOption     = "accounts"
	limitsOption       = "limits"
	excludeOption      = "exclude"
	envFilesOption     = "envFiles"
	permissionsOption  = "permissions"
	settingsOption     = "settings"
	environmentsOption = "environments"
	keysOption         = "keys"
	mouseOption        = "mouse"
	themeOption        = "theme"
	notifyOption       = "notifications"
)

// maxCount bounds counts and minutes, so that no duration overflows.
const maxCount = 1_000_000

var options = []option{
	{name: "$schema", kind: providers.StringField, reach: beforeTrust, help: "Where an editor finds this schema.", apply: isText},
	{name: accountOption, kind: providers.StringField, effect: "Uses the account", apply: namesAnAccount,
		help: "The account to use when none is asked for."},
	{name: accountsOption, kind: providers.ObjectField, apply: hasValidNames,
		help: "Accounts by name."},
	{name: limitsOption, kind: providers.ObjectField, effect: "Changes your limits", apply: applyLimits,
		help: "Caps on what may be started on one account."},
	{name: excludeOption, kind: providers.StringListField, reach: beforeTrust,
		help:  "Patterns, as in .gitignore, of files that are never synced.",
		apply: func(c *Config, _ *source, value jsonc.Node) error { return appendTexts(&c.Exclude, value) }},
	{name: "include", kind: providers.StringListField, effect: "Uploads these files even if they are ignored or look secret",
		help:  "Patterns of files that are synced although they are ignored or look secret.",
		apply: func(c *Config, _ *source, value jsonc.Node) error { return appendTexts(&c.Include, value) }},
	{name: "maxSourceMiB", kind: providers.IntegerField, effect: "Limits a sync to this many MiB",
		help: "The most that a synced tree may hold, in MiB.",
		apply: func(c *Config, _ *source, value jsonc.Node) (err error) {
			c.MaxSourceMiB, err = value.Int(1, maxCount)
			return err
		}},
	{name: "publicPreviews", kind: providers.BoolField, effect: "Opens previews to the internet without asking",
		help:  "Create every sandbox with public previews, without asking.",
		apply: func(c *Config, _ *source, value jsonc.Node) error { return store(&c.PublicPreviews, value.Bool) }},
	{name: "snapshots", kind: providers.BoolField, effect: "Keeps setup snapshots",
		help:  "Allow setup snapshots, and start new sandboxes from them.",
		apply: func(c *Config, _ *source, value jsonc.Node) error { return store(&c.Snapshots, value.Bool) }},
	{name: "setup", kind: providers.StringField, effect: "Runs in every new sandbox",
		help:  "A shell command that runs once, after a new sandbox's first sync.",
		apply: func(c *Config, _ *source, value jsonc.Node) error { return store(&c.Setup, value.Text) }},
	{name: envFilesOption, kind: providers.StringListField, apply: applyEnvFiles,
		effect: "Reads these files on this machine, and passes their variables to every job",
		help:   "Dotenv files whose variables reach jobs as secrets, without being synced."},
	{name: "gitBaseline", kind: providers.BoolField, effect: "Makes the synced tree a Git repository",
		help:  "Make the synced tree a Git repository, with none of your history.",
		apply: func(c *Config, _ *source, value jsonc.Node) error { return store(&c.GitBaseline, value.Bool) }},
	{name: permissionsOption, effect: "Decides approvals in your place", apply: applyPermissions,
		help: "Rules that allow, deny or always ask about an action."},
	{name: settingsOption, kind: providers.ObjectField, effect: "Changes sandbox settings", apply: isObject,
		help: "Sandbox settings: global in the user's file, the repository's in a project's."},
	{name: environmentsOption, kind: providers.ObjectField, effect: "Defines environments", apply: hasValidNames,
		help: "Sandbox settings by environment name."},
	{name: keysOption, kind: providers.ObjectField, reach: userOnly, apply: isObject,
		help: "The panel's keys, by action."},
	{name: mouseOption, kind: providers.BoolField, reach: userOnly, apply: isBool,
		help: "Let the panel use the mouse."},
	{name: themeOption, kind: providers.StringField, reach: userOnly, apply: isTheme,
		help: "The terminal's background, for the panel's colours."},
	{name: notifyOption, kind: providers.BoolField, reach: userOnly, apply: isBool,
		help: "Let the panel raise terminal notifications."},
}

func findOption(name string) *option {
	if i := slices.IndexFunc(options, func(o option) bool { return o.name == name }); i >= 0 {
		return &options[i]
	}
	return nil
}

func optionNames() []string {
	names := make([]string, len(options))
	for i, option := range options {
		names[i] = option.name
	}
	return names
}

func (c *Config) applyOptions(from *source) error {
	c.Permissions = append(c.Permissions, from.rules...)
	for _, member := range from.known {
		if err := findOption(member.Key).apply(c, from, member); err != nil {
			return err
		}
	}
	return nil
}

func store[T any](target *T, read func() (T, error)) (err error) {
	*target, err = read()
	return err
}

func appendTexts(list *[]string, value jsonc.Node) error {
	texts, err := value.Texts()
	*list = append(*list, texts...)
	return err
}

func isText(_ *Config, _ *source, value jsonc.Node) error { return store(new(string), value.Text) }
func isBool(_ *Config, _ *source, value jsonc.Node) error { return store(new(bool), value.Bool) }
func isObject(_ *Config, _ *source, value jsonc.Node) error {
	return store(new([]jsonc.Node), value.Members)
}

func applyPermissions(c *Config, _ *source, value jsonc.Node) error {
	rules, err := readRules(value, true)
	c.Permissions = append(c.Permissions, rules...)
	return err
}

func applyEnvFiles(c *Config, _ *source, value jsonc.Node) error {
	paths, err := value.Texts()
	for _, path := range paths {
		path = c.sources.localPath(path, cmp.Or(c.sources.Checkout.Root, c.sources.Paths.Home))
		c.EnvFiles = append(c.EnvFiles, path)
	}
	return err
}

var limitNames = []string{"maxSandboxes", "maxLifetimeMinutes", "defaultLifetimeMinutes", "maxJobMinutes"}

// limitField returns the limit that has the name at that place in limitNames.
func limitField(limits *model.Limits, index int) *int {
	return []*int{&limits.MaxSandboxes, &limits.MaxLifetimeMinutes, &limits.DefaultLifetimeMinutes, &limits.MaxJobMinutes}[index]
}

func applyLimits(c *Config, from *source, value jsonc.Node) error {
	members, err := value.Members()
	if err != nil {
		return err
	}
	var here model.Limits
	for _, member := range members {
		index := slices.Index(limitNames, member.Key)
		if index < 0 {
			if err := from.unknown(member, "limit", limitNames); err != nil {
				return err
			}
			continue
		}
		limit, err := member.Int(1, maxCount)
		if err != nil {
			return err
		}
		*limitField(&here, index), *limitField(&c.Limits, index) = limit, limit
		if from.own {
			*limitField(&c.ownLimits, index) = limit
		}
	}
	if here.MaxLifetimeMinutes > 0 && here.DefaultLifetimeMinutes > here.MaxLifetimeMinutes {
		return value.Get("defaultLifetimeMinutes").Errorf("may not exceed maxLifetimeMinutes")
	}
	return nil
}
