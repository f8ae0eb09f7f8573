// Package providers is the contract between the engine and the services that
// run sandboxes. An adapter translates and classifies; it never retries, paces
// or falls back. Client does the first two and engine/remote the third.
package providers

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"sandbar/model"
)

// Provider is what every adapter implements, for one account. It is safe for
// concurrent use.
//
// Every method that takes an id fails with ErrForeign, before acting, when the
// sandbox is not the account's, and with ErrNotFound when it is gone. An adapter
// remembers in memory what it learnt from Create, Get and List, so that a warm
// Run costs one request. No method resumes or extends a sandbox as a side
// effect: on a paused one, Run, the file calls and Port fail with ErrNotRunning.
type Provider interface {
	// Create makes one attempt and returns once the provider has accepted it,
	// possibly still pending. When the sandbox exists but a later step failed,
	// the Info carries its ID beside the error, so that it can be destroyed.
	Create(ctx context.Context, spec Spec) (Info, error)
	// Get looks a sandbox up without changing it.
	Get(ctx context.Context, id string) (Info, error)
	// List returns every sandbox of the account that still exists, of any
	// workload and in any state, from all pages. A failed list is an error.
	List(ctx context.Context) ([]Info, error)
	// Destroy asks for deletion. The caller confirms it with Get.
	Destroy(ctx context.Context, id string) error
	// Run runs a script with sh and returns its exit code; a non-zero one is a
	// result and not an error. Children that the script detached, with their
	// streams redirected, outlive the call.
	Run(ctx context.Context, id string, cmd Command) (int, error)
	// WriteFile stores at most Capabilities.MaxWrite bytes at an absolute path,
	// creating its parents.
	WriteFile(ctx context.Context, id, path string, content []byte) error
	// ReadFile copies a file of at most Capabilities.MaxRead bytes to w. A
	// missing one is ErrNoFile.
	ReadFile(ctx context.Context, id, path string, w io.Writer) error
	// Port says how to reach a port, whether or not anything listens there. It
	// opens the port to everyone only if that is wanted, or was at creation;
	// Endpoint.Public says how the port stands.
	Port(ctx context.Context, id string, port int, wanted Visibility) (Endpoint, error)
}

// Visibility is who has been approved to reach a port.
type Visibility bool

// The visibilities.
const (
	Private Visibility = false
	Public  Visibility = true
)

// Spec describes a sandbox to create.
type Spec struct {
	// Token is 12 random hex digits. The adapter stores it, or its first eight
	// digits, with the sandbox, so that a create whose reply is lost can be found.
	Token string
	Labels
	// Lifetime is enforced by the provider where it can be. Zero, allowed only
	// on this machine, means none.
	Lifetime time.Duration
	// PauseAtDeadline keeps the files at the end of the lifetime, where
	// Capabilities.PausesAtDeadline.
	PauseAtDeadline bool
	PublicPreviews  bool
	// Ports are exposed at creation, on providers that need to know them then.
	Ports []int
	// Snapshot is the id of a snapshot to start from.
	Snapshot  string
	Resources Resources
	// Checkout is the working tree that the sandbox is for. A provider that shares
	// this machine's folders keeps it out of sight.
	Checkout string
	// Network, one of Capabilities.Networks, replaces the account's setting.
	Network string
	// Egress, when set, gives the sandbox a proxy; see Proxier.
	Egress *Egress
	Mounts []Mount
	// Dockerfile is a folder of this machine that holds one, to start from its image.
	Dockerfile string
	// Progress, when set, is told of slow steps such as pulling an image.
	Progress func(step string)
}

// Mount shows a file or folder of this machine at an absolute path in a sandbox.
type Mount struct {
	Source   string `json:"source"`
	Target   string `json:"target"`
	ReadOnly bool   `json:"readOnly"`
}

// Resources is a sandbox's size. A zero field means the provider's default in a
// Spec, and unknown in an Info.
type Resources struct {
	CPUCores  float64
	MemoryMiB int
}

// Info is what a provider knows of a sandbox.
type Info struct {
	ID string
	// Provider is set by an adapter that fronts several providers.
	Provider string
	// Token is Spec.Token or a prefix of it, where the sandbox carries one.
	Token string
	Labels
	// State is Pending for a state that the adapter does not know, so that the
	// sandbox stays listed and deletable.
	State model.State
	// Detail is the provider's own word for an unknown state, or its reason for
	// a failure, or a limitation of this one sandbox.
	Detail string
	// Broken marks a sandbox that cannot run but still exists until destroyed.
	// Its State is Pending.
	Broken bool
	// Unclaimed marks a Broken sandbox that bears no owner's mark and began during a
	// create of this machine whose outcome is unknown. It may be a stranger's, so
	// only Get, List and Destroy accept it.
	Unclaimed bool
	// Archived marks a paused sandbox that the provider stopped at its deadline.
	Archived  bool
	CreatedAt time.Time
	// ExpiresAt is a deadline that the provider enforces; otherwise zero.
	ExpiresAt time.Time
	Resources Resources
	// HourlyUSD is the list price while it runs, or 0 when that is unknown.
	HourlyUSD float64
}

// Command is one script to run in a sandbox.
type Command struct {
	// Script is at most Capabilities.MaxScript bytes and may be visible on a
	// command line. It uses absolute paths: its directory is unspecified.
	Script string
	// Env reaches the script without appearing on any command line. It is used
	// only where Capabilities.Secrets is SecretsInEnv.
	Env []model.Variable
	// Stdin is used only where Capabilities.StreamsInput. Nil means empty.
	Stdin io.Reader
	// Stdout and Stderr are never nil, and are not written after Run returns.
	// Stderr may be left out when the script exits with 0.
	Stdout, Stderr io.Writer
	// Timeout is at most Capabilities.MaxCall. When it passes, the script is
	// killed and Run fails with ErrTimeout. Zero, allowed only where MaxCall is
	// zero, means that only the context ends the call.
	Timeout time.Duration
	// Passive means that nobody has just asked for this call. An adapter whose
	// provider wakes a sandbox for any command then looks at it first, however
	// lately it saw it running.
	Passive bool
}

// Endpoint is a way to reach one port of a sandbox over HTTP.
type Endpoint struct {
	// URL is the port's origin. It holds no credential.
	URL *url.URL
	// Header and Cookie grant access. They are secrets, and stay in memory.
	Header http.Header
	Cookie *http.Cookie
	// Dial, when set, opens a connection to the port; URL then only names it.
	Dial func(ctx context.Context) (net.Conn, error)
	// BrowserURL is an address that a browser can open without our proxy.
	BrowserURL string
	// Public reports that anyone who knows the address can reach the port.
	Public bool
}
