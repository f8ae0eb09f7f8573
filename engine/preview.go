package engine

import (
	"context"
	"errors"

	"sandbar/model"
)

// previewState holds the proxies that this process serves.
type previewState struct{}

// PreviewOptions describes a port to preview.
type PreviewOptions struct {
	Port int
	// Command, when set, is started as a job unless the port answers already.
	Command, Cwd string
	// Public asks for an address that anyone can open.
	Public bool
}

// PreviewResult is an opened port, in the shape that Gitterm's command line prints.
type PreviewResult struct {
	// URL is the provider's address of the port. It holds no credential.
	URL        string `json:"url"`
	Port       int    `json:"port"`
	Public     bool   `json:"public"`
	ViaGitterm bool   `json:"viaGitterm"`
	Ready      bool   `json:"ready"`
	// UnauthenticatedStatus answers a request without credentials; nil for no answer.
	UnauthenticatedStatus *int             `json:"unauthenticatedStatus"`
	JobID                 model.NullString `json:"jobId"`
	// NeedsProxy means that a browser can open the port only through ServePreview.
	NeedsProxy bool `json:"needsProxy"`
}

// Preview starts the server if there is one to start, waits up to a minute for the
// port to answer, and records it.
func (e *Engine) Preview(ctx context.Context, ref model.Ref, options PreviewOptions) (PreviewResult, error) {
	return PreviewResult{}, errors.ErrUnsupported
}

// PreviewLink is a way into a loopback proxy.
type PreviewLink struct {
	// URL lets one browser in, once.
	URL string
	// Address is URL without its token. It stays the same across restarts.
	Address string
	// Done is closed when the proxy has stopped.
	Done <-chan struct{}
}

// ServePreview starts this process's proxy for a port unless it is running, and
// returns a fresh link. The proxy lasts until Close, ClosePreview or the sandbox's end.
func (e *Engine) ServePreview(ctx context.Context, ref model.Ref, port int) (PreviewLink, error) {
	return PreviewLink{}, errors.ErrUnsupported
}

// ClosePreview stops a port's proxy and server job, and removes it from the record.
func (e *Engine) ClosePreview(ctx context.Context, ref model.Ref, port int) error {
	return errors.ErrUnsupported
}

// PreviewHealth asks a port once how it stands, and never resumes the sandbox.
func (e *Engine) PreviewHealth(ctx context.Context, ref model.Ref, port int, asked bool) (model.Health, error) {
	return model.Health{}, errors.ErrUnsupported
}

// ListeningPorts lists the ports that can be previewed and on which something
// listens. Unless a user asked, it lists none where a request keeps a sandbox awake.
func (e *Engine) ListeningPorts(ctx context.Context, ref model.Ref, asked bool) ([]model.Listener, error) {
	return nil, errors.ErrUnsupported
}
