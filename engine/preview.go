package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
)

// ErrOnlyPublic means that a port can be previewed only in public, which was not
// asked for.
var ErrOnlyPublic = errors.New("this provider's previews are always public")

// PreviewOptions describes a port to preview.
type PreviewOptions struct {
	Port int
	// Command, when set, is started as a job unless the port answers already.
	Command, Cwd string
	// Public asks for an address that anyone can open.
	Public bool
	// Wait bounds the wait for the port to answer, and defaults to a minute.
	Wait time.Duration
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
	NeedsProxy bool              `json:"needsProxy"`
	Health     model.HealthState `json:"health"`
	// Advice says what is wrong with a port that is not healthy.
	Advice string `json:"advice,omitzero"`
}

// Preview starts the server if there is one to start, waits for the port to answer,
// and records it, ready or not.
func (e *Engine) Preview(ctx context.Context, ref model.Ref, options PreviewOptions) (PreviewResult, error) {
	at, err := e.attach(ctx, ref, acting)
	if err != nil {
		return PreviewResult{}, err
	}
	var server *jobPlan
	if service, ok := at.ServiceOn(options.Port); ok {
		err = e.openService(ctx, at, service, options)
	} else if err = at.owner.checkPort(options.Port); err == nil && options.Command != "" {
		server, err = e.planServer(at, JobOptions{Command: options.Command, Cwd: options.Cwd})
	}
	if err == nil {
		err = e.approveExposure(ctx, at, options)
	}
	if err != nil {
		return PreviewResult{}, err
	}
	return e.openPort(ctx, at, options, server, e.approveJob)
}

// planServer plans a job that runs for as long as its sandbox.
func (e *Engine) planServer(at *attached, options JobOptions) (*jobPlan, error) {
	plan, err := e.planJob(at.cfg, at.owner.account, options)
	if err == nil {
		plan.Timeout = 0
	}
	return plan, err
}

// approveExposure comes before the provider is asked for the port, since on some the
// asking opens it.
func (e *Engine) approveExposure(ctx context.Context, at *attached, options PreviewOptions) error {
	title := at.owner.Definition.Title
	switch kind := at.owner.caps.Previews; {
	case options.Public && kind == providers.PreviewsPrivate:
		return fmt.Errorf("a public preview is %w: those on %s are always private", providers.ErrUnsupported, title)
	case options.Public && kind == providers.PreviewsEither && !at.PublicPreviews:
		return fmt.Errorf("%s was made with private previews, which cannot be changed; make another with `sandbar create --public`", at.Name)
	case mayExpose(at, options.Port):
		return nil
	case !options.Public && !at.cfg.PublicPreviews:
		return fmt.Errorf("%w: anyone with the address could open port %d on %s. Pass --public to accept that", ErrOnlyPublic, options.Port, title)
	}
	if err := e.approvePublic(ctx, at.cfg, at.owner.account); err != nil {
		return err
	}
	// The record of the port is what remembers the approval.
	return e.recordPreview(at, model.Preview{Port: options.Port, Public: true})
}

// mayExpose reports that reaching a port opens nothing that was not approved.
func mayExpose(at *attached, port int) bool {
	_, gated := at.ServiceOn(port)
	return at.owner.caps.Previews != providers.PreviewsPublic || visibilityOf(at, port) == providers.Public ||
		gated && at.Previews.Find(strconv.Itoa(port)) != nil
}

// visibilityOf reads what was approved from the record, which Gitterm writes too.
func visibilityOf(at *attached, port int) providers.Visibility {
	recorded := at.Previews.Find(strconv.Itoa(port))
	return providers.Visibility(at.PublicPreviews || recorded != nil && recorded.Public)
}

// leastPublic is for a port that may be opened in whatever way its provider has.
func leastPublic(box remote.Box) providers.Visibility {
	return box.Client.Capabilities.Previews == providers.PreviewsPublic
}

func (e *Engine) recordPreview(at *attached, port model.Preview) error {
	row, err := e.update(at.Ref, func(record *model.Sandbox) error {
		record.PutPreview(port)
		return nil
	})
	if err == nil {
		at.Row = row
	}
	return err
}
