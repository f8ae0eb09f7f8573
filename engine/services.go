package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"sandbar/engine/approval"
	"sandbar/engine/remote"
	"sandbar/engine/services"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// FindPort resolves a port's number, or the name of one of a sandbox's services.
func FindPort(row model.Row, query string) (int, error) {
	if port, err := strconv.Atoi(strings.TrimPrefix(query, ":")); err == nil {
		return port, nil
	}
	for _, service := range row.Services() {
		if string(service.Name) == query {
			return service.Port, nil
		}
	}
	switches := map[model.ServiceName]string{model.Terminal: "terminalEnabled", model.Editor: "codeServerEnabled", model.Desktop: "vncEnabled"}
	if setting, ok := switches[model.ServiceName(query)]; ok {
		return 0, fmt.Errorf("%s was made without the %s; run `sandbar settings set %s true`, and create another", row.Name, query, setting)
	}
	return 0, fmt.Errorf("%q is not a port number, nor terminal, editor or desktop", query)
}

// guard derives a service's secret, which therefore is stored nowhere.
func (e *Engine) guard(ref model.Ref, service model.Service) (services.Guarded, error) {
	salt, err := e.salt()
	mac := hmac.New(sha256.New, []byte(salt))
	fmt.Fprintf(mac, "service %s of %s", service.Name, records.Name(ref))
	return services.Guarded{Service: service, Secret: model.Secret(hex.EncodeToString(mac.Sum(nil)))}, err
}

// reachService returns the way to a service. Its gate makes it private, whoever
// can reach its port.
func (e *Engine) reachService(ctx context.Context, box remote.Box, ref model.Ref, service model.Service) (providers.Endpoint, error) {
	guarded, err := e.guard(ref, service)
	if err != nil {
		return providers.Endpoint{}, err
	}
	endpoint, err := box.Port(ctx, service.Port, leastPublic(box))
	if endpoint.Header = endpoint.Header.Clone(); endpoint.Header == nil {
		endpoint.Header = http.Header{}
	}
	endpoint.Header.Set(services.Header, guarded.Secret.Reveal())
	endpoint.Public, endpoint.BrowserURL = false, ""
	return endpoint, err
}

// startServices starts and records those that can run, and returns why the others cannot.
func (e *Engine) startServices(ctx context.Context, at *attached, wanted ...model.Service) (failures []error) {
	if len(wanted) == 0 {
		return nil
	}
	guarded := make([]services.Guarded, len(wanted))
	for i, service := range wanted {
		var err error
		if guarded[i], err = e.guard(at.Ref, service); err != nil {
			return []error{err}
		}
	}
	outcomes, err := services.Start(ctx, at.box, guarded...)
	if err != nil {
		return []error{fmt.Errorf("start the services of %s: %w", at.Name, err)}
	}
	for i, service := range wanted {
		// A port is asked for only once its gate holds it, since the asking may open it.
		var endpoint providers.Endpoint
		if err = outcomes[i]; err == nil {
			endpoint, err = e.reachService(ctx, at.box, at.Ref, service)
		}
		if err == nil {
			err = e.recordPreview(at, model.Preview{Port: service.Port, URL: endpoint.URL.String()})
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("the %s did not start: %w%s", service.Name, err, installAdvice(at, service, err)))
		}
	}
	return failures
}

func installAdvice(at *attached, service model.Service, err error) string {
	missing, ok := errors.AsType[*services.Missing](err)
	if !ok {
		return ""
	}
	inside := func(command string) string { return "sandbar exec " + at.ID + " " + model.Quote(command) }
	advice := ". To install it, run"
	system, home := missing.Install()
	switch {
	case system != "" && at.owner.caps.HostPrograms:
		advice += " on this machine: " + system
	case system != "":
		advice += ": " + inside(system)
	}
	if home != "" && system != "" {
		advice += " && " + inside(home)
	} else if home != "" {
		advice += ": " + inside(home)
	}
	return fmt.Sprintf("%s ; then: sandbar preview %s %s --open", advice, at.ID, service.Name)
}

// openService gets a service running before its port is previewed.
func (e *Engine) openService(ctx context.Context, at *attached, service model.Service, options PreviewOptions) error {
	switch {
	case options.Command != "":
		return fmt.Errorf("port %d of %s belongs to its %s; give your server another port", service.Port, at.Name, service.Name)
	case options.Public:
		return fmt.Errorf("the %s is always private; leave out --public", service.Name)
	}
	return errors.Join(e.startServices(ctx, at, service)...)
}

// reviveServices starts the recorded services of a sandbox whose processes have ended.
func (e *Engine) reviveServices(ctx context.Context, own owner, row model.Row) {
	var recorded []model.Service
	for _, preview := range row.Previews {
		if service, ok := row.ServiceOn(preview.Port); ok {
			recorded = append(recorded, service)
		}
	}
	at := &attached{Row: row, owner: own, box: remote.Box{Client: own.client, ID: row.ID}}
	for _, failure := range e.startServices(ctx, at, recorded...) {
		e.notice("%v", failure)
	}
}

// approveTunnels returns, before a sandbox is made, the tunnels to open. Only
// a provider with no private previews has to ask.
func (e *Engine) approveTunnels(ctx context.Context, plan *createPlan) ([]int, error) {
	if len(plan.settings.TunnelPorts) == 0 || plan.spec.PublicPreviews || plan.acct.caps.Previews != providers.PreviewsPublic {
		return plan.settings.TunnelPorts, nil
	}
	err := e.approvePublic(ctx, plan.cfg, plan.acct)
	if errors.Is(err, approval.ErrDenied) || errors.Is(err, approval.ErrNeeded) {
		e.notice("the tunnel ports stay closed, since ports on %s are always public; `sandbar preview PORT --public` opens one", plan.acct.Definition.Title)
		return nil, nil
	}
	return plan.settings.TunnelPorts, err
}

// openPorts starts a new sandbox's services and exposes its tunnels. What fails is
// only reported, since the sandbox is of use without it.
func (e *Engine) openPorts(ctx context.Context, row model.Row, tunnels []int) model.Row {
	if len(row.Services()) == 0 && len(tunnels) == 0 {
		return row
	}
	e.step("opening the ports of %s", row.Name)
	at, err := e.attach(ctx, row.Ref, looking)
	if err != nil {
		e.notice("the ports of %s were not opened: %v", row.Name, err)
		return row
	}
	for _, failure := range e.startServices(ctx, at, row.Services()...) {
		e.notice("%v", failure)
	}
	for _, port := range tunnels {
		endpoint, err := at.box.Port(ctx, port, leastPublic(at.box) || visibilityOf(at, port))
		if err == nil {
			err = e.recordPreview(at, model.Preview{Port: port, URL: browserURL(endpoint), Public: endpoint.Public})
		}
		if err != nil {
			e.notice("tunnel port %d was not opened: %v", port, err)
		} else if endpoint.Public {
			e.notice("port %d is public at %s", port, browserURL(endpoint))
		}
	}
	return at.Row
}

// stopService ends the service on a port, if the sandbox runs and has one there.
func (e *Engine) stopService(ctx context.Context, row model.Row, port int) error {
	service, ok := row.ServiceOn(port)
	if !ok {
		return nil
	}
	at, err := e.attach(ctx, row.Ref, looking)
	if err == nil {
		err = services.Stop(ctx, at.box, service.Name)
	}
	switch {
	case outOfReach(err):
		return nil
	case err == nil && (row.PublicPreviews || at.owner.caps.Previews == providers.PreviewsPublic):
		e.notice("whatever listens on port %d from now on is public", port)
	}
	return err
}
