package providers

import (
	"path"
	"time"
)

// Capabilities declares what an account's provider can do, and within which
// limits. It is known without asking the provider. A zero limit means none.
type Capabilities struct {
	// Home is the fixed folder that holds project/ and .gitterm/.
	Home string
	// OnThisMachine means that nothing is billed and nothing leaves the machine.
	OnThisMachine bool
	// HostPrograms means that a sandbox runs this machine's programs, and cannot
	// install packages of its own.
	HostPrograms bool

	Expiry      Expiry
	MaxLifetime time.Duration
	// PausesAtDeadline means that Spec.PauseAtDeadline is honoured.
	PausesAtDeadline bool
	Pause            PauseKind
	Snapshots        SnapshotKind
	Extends          bool
	Terminal         bool
	Usage            bool
	// Resources means that Spec.Resources is honoured.
	Resources bool
	// SleepsWhenIdle means that running anything keeps the sandbox awake and
	// billed, so nothing may be run in it unasked.
	SleepsWhenIdle bool

	// BlockedLog, when set, is a file in the sandbox that gains a line for each
	// refused connection.
	BlockedLog string
	// Networks are the values of Spec.Network that are honoured: of public,
	// private and none.
	Networks []string
	// Mounts means that Spec.Mounts is honoured.
	Mounts bool
	// Proxy means that Spec.Egress is honoured, and that secrets can be kept outside.
	Proxy bool
	// Image names what sandboxes start from, where they can be lent programs by Mounts.
	Image string
	// BuildsImages means that Spec.Dockerfile is honoured.
	BuildsImages bool

	Previews PreviewKind
	// MinPort and MaxPort bound the ports that can be previewed.
	MinPort, MaxPort int
	ReservedPorts    []int

	// StreamsInput means that Command.Stdin is delivered as it is read.
	StreamsInput bool
	// StreamsOutput means that output is delivered as it is written.
	StreamsOutput bool
	// TextOutput means that output passes through text, so that only ASCII is
	// safe, and that Stderr may arrive mixed into Stdout.
	TextOutput bool
	Secrets    SecretChannel

	// MaxScript bounds Command.Script, and MaxOutput the output of one Run.
	MaxScript, MaxOutput int
	// MaxWrite and MaxRead bound one WriteFile and one ReadFile.
	MaxWrite, MaxRead int
	// MaxCall bounds Command.Timeout.
	MaxCall time.Duration
	// LifecycleCallsPerHour is the provider's budget for Create, Get, List and
	// Destroy. Refreshes that nobody asked for use a small share of it.
	LifecycleCallsPerHour int
}

// Project is the folder that receives the working tree.
func (c Capabilities) Project() string { return path.Join(c.Home, "project") }

// Expiry is what a provider does with a sandbox at its deadline.
type Expiry string

// The kinds of expiry, in Gitterm's words.
const (
	ExpiryHard    Expiry = "hard"    // deleted
	ExpiryArchive Expiry = "archive" // stopped, and stored until destroyed
	ExpiryIdle    Expiry = "idle"    // paused when idle, never deleted
	ExpiryNone    Expiry = "none"    // runs until destroyed
)

// Bounded reports whether the provider stops a sandbox at its deadline.
func (e Expiry) Bounded() bool { return e == ExpiryHard || e == ExpiryArchive }

// PauseKind is what survives a pause.
type PauseKind string

// The kinds of pause.
const (
	PauseNone       PauseKind = ""
	PauseKeepsAll   PauseKind = "stateful"
	PauseKeepsFiles PauseKind = "files"
	PauseLosesFiles PauseKind = "state-losing"
)

// KeepsFiles reports whether files survive a pause.
func (p PauseKind) KeepsFiles() bool { return p == PauseKeepsAll || p == PauseKeepsFiles }

// SnapshotKind is what saving a snapshot does to the sandbox.
type SnapshotKind string

// The kinds of snapshot.
const (
	SnapshotsNone  SnapshotKind = ""
	SnapshotsPause SnapshotKind = "pauses"
	SnapshotsStop  SnapshotKind = "stops"
)

// PreviewKind is who can reach a previewed port.
type PreviewKind string

// The kinds of preview. PreviewsEither is chosen by Spec.PublicPreviews.
const (
	PreviewsPrivate PreviewKind = "private"
	PreviewsPublic  PreviewKind = "public"
	PreviewsEither  PreviewKind = "either"
)

// SecretChannel is how a secret can reach a sandbox without a command line.
type SecretChannel string

// The channels for secrets.
const (
	SecretsRefused SecretChannel = ""
	SecretsInEnv   SecretChannel = "env"  // Command.Env
	SecretsInFile  SecretChannel = "file" // WriteFile, encrypted
)
