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
	"sandbar/model"
	"sandbar/providers"
)

const (
	readyLimit = time.Minute
	// The pause between probes grows from firstProbe to slowestProbe.
	firstProbe, slowestProbe = 10 * time.Millisecond, 500 * time.Millisecond
)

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
