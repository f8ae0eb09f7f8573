package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/engine/jobs"
	"sandbar/engine/preview"
	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
)

// ErrOnlyPublic means that a port can be previewed only in public, which was not
// asked for.
var ErrOnlyPublic = errors.New("this provider's previews are always public")

const (
	readyLimit = time.Minute
	// The pause between probes grows from firstProbe to slowestProbe.
	firstProbe, slowestProbe = 10 * time.Millisecond, 500 * time.Millisecond
)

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

// openPort is Preview once it has been checked. server may be nil; approve is asked
// only if it has to be started.
func (e *Engine) openPort(ctx context.Context, at *attached, options PreviewOptions, server *jobPlan,
	approve func(context.Context, *attached, *jobPlan) error,
) (PreviewResult, error) {
	upstream := e.upstream(at.Ref, options.Port)
	endpoint, err := upstream.Endpoint(ctx)
	if errors.Is(err, ErrPaused) {
		// The record was stale, and an order resumes a sandbox where a look does not.
		if _, err = e.makeReady(ctx, at.owner, at.Ref, acting); err == nil {
			endpoint, err = upstream.Endpoint(ctx)
		}
	}
	var health model.Health
	if err == nil {
		health, err = upstream.Probe(ctx)
	}
	if err != nil {
		return PreviewResult{}, err
	}
	port := model.Preview{Port: options.Port, URL: browserURL(endpoint), Public: endpoint.Public}
	job, err := e.runningServer(ctx, at, options.Port)
	switch {
	case err != nil:
		return PreviewResult{}, err
	case server == nil || job.Command == server.Command:
	case answers(health):
		e.notice("port %d answers already, so the command was not started; `sandbar preview %s %[1]d --close` ends a preview's server", options.Port, at.ID)
	default:
		if err = approve(ctx, at, server); err == nil {
			job, err = e.startServer(ctx, at, server, endpoint)
		}
		if err != nil {
			return PreviewResult{}, err
		}
	}
	port.JobID = model.NullString(job.ID)
	if err := e.recordPreview(at, port); err != nil {
		return PreviewResult{}, err
	}
	if !answers(health) {
		if health, err = e.awaitAnswer(ctx, at, upstream, options, job); err != nil {
			return PreviewResult{}, err
		}
	}
	result := PreviewResult{
		URL: port.URL, Port: port.Port, Public: port.Public, JobID: port.JobID,
		ViaGitterm: at.Mode == model.Managed && port.URL != endpoint.URL.String(),
		NeedsProxy: !port.Public && port.URL == endpoint.URL.String(),
		Ready:      answers(health), Health: health.State, Advice: health.Advice,
	}
	if status := upstream.AnonymousStatus(ctx); status != 0 {
		result.UnauthenticatedStatus = &status
	}
	return result, nil
}

func answers(health model.Health) bool {
	return health.State == model.Healthy || health.State == model.HostBlocked
}

// browserURL takes a provider's word only for a web address, since it will be opened.
func browserURL(endpoint providers.Endpoint) string {
	if address, err := url.Parse(endpoint.BrowserURL); err == nil && (address.Scheme == "https" || address.Scheme == "http") {
		return endpoint.BrowserURL
	}
	return endpoint.URL.String()
}

// runningServer returns the job of a recorded port if it still runs, or no job.
func (e *Engine) runningServer(ctx context.Context, at *attached, port int) (model.Job, error) {
	job, ok := serverOf(at.Row, port)
	if !ok {
		return model.Job{}, nil
	}
	ended, err := e.ReconcileJobs(ctx, at.Ref, true)
	if err != nil || slices.ContainsFunc(ended, func(other model.Job) bool { return other.ID == job.ID }) {
		return model.Job{}, err
	}
	return job, nil
}

func serverOf(row model.Row, port int) (job model.Job, running bool) {
	recorded := row.Previews.Find(strconv.Itoa(port))
	if recorded == nil || recorded.JobID == "" {
		return job, false
	}
	job, err := FindJob(row, string(recorded.JobID))
	return job, err == nil && job.Status == model.JobRunning
}

func (e *Engine) startServer(ctx context.Context, at *attached, server *jobPlan, endpoint providers.Endpoint) (model.Job, error) {
	if host := endpoint.URL.Hostname(); host != "localhost" {
		// Vite turns away host names that it has not been told of.
		server.env = append(jobs.Environment{jobs.Plain("__VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS", host)}, server.env...)
	}
	view, err := e.execPlanned(ctx, at, server, ExecOptions{Background: true})
	return view.Job, err
}

// awaitAnswer probes until the port answers, its server ends or the wait is over.
func (e *Engine) awaitAnswer(ctx context.Context, at *attached, upstream *preview.Upstream, options PreviewOptions, server model.Job) (model.Health, error) {
	e.step("waiting for port %d", options.Port)
	waiting, stop := context.WithCancelCause(ctx)
	defer time.AfterFunc(cmp.Or(options.Wait, readyLimit), func() { stop(errWaited) }).Stop()
	following := make(chan struct{})
	defer func() { stop(nil); <-following }()
	go func() {
		defer close(following)
		if server.ID == "" {
			return
		}
		view, err := e.follow(waiting, &follower{ref: at.Ref, job: server})
		stop(cmp.Or(err, serverEnded(view, options.Port)))
	}()
	for pause := firstProbe; ; pause = min(pause*5/4, slowestProbe) {
		// One more probe follows the end: a server may have detached itself.
		over := providers.Sleep(waiting, pause) != nil
		health, err := upstream.Probe(ctx)
		switch {
		case err != nil || answers(health):
			return health, err
		case over && !errors.Is(context.Cause(waiting), errWaited):
			return health, context.Cause(waiting)
		case over:
			return e.explainSilence(ctx, at, options.Port, health)
		}
	}
}

func serverEnded(view model.JobView, port int) error {
	lines := strings.Split(strings.TrimSpace(view.Log.Text), "\n")
	lines = append(lines[max(0, len(lines)-10):], view.Hints...)
	return fmt.Errorf("the server ended (%s) before port %d answered; it must stay in the foreground%s",
		view.State.Outcome(), port, strings.TrimRight("\n"+strings.Join(lines, "\n"), "\n"))
}

// explainSilence looks inside the sandbox for why a port does not answer.
func (e *Engine) explainSilence(ctx context.Context, at *attached, port int, health model.Health) (model.Health, error) {
	if health.State != model.NotListening {
		return health, nil
	}
	listeners, err := e.ListeningPorts(ctx, at.Ref, true)
	if outOfReach(err) {
		return health, err
	}
	var others []string
	for _, listener := range listeners {
		switch {
		case listener.Port != port:
			others = append(others, strconv.Itoa(listener.Port))
		case listener.LoopbackOnly && !at.OnThisMachine:
			health.Advice = fmt.Sprintf("the server on port %d listens on localhost alone; have it listen on 0.0.0.0, as with Vite's --host", port)
			return health, nil
		default:
			health.Advice = fmt.Sprintf("something listens on port %d, but gives no page over HTTP yet", port)
			return health, nil
		}
	}
	if len(others) > 0 {
		health.Advice = fmt.Sprintf("nothing answers on port %d; something listens on %s", port, strings.Join(others, ", "))
	}
	return health, nil
}
