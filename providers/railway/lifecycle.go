package railway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	name := spec.Workload.NamePrefix() + spec.Token
	labels, err := encodeLabels(spec.LabelSet(a.account, 0))
	if err != nil {
		return providers.Info{}, err
	}
	vars := variables{Server: serverSource, Token: serverToken(a.key, name).Reveal(), Labels: labels, Port: strconv.Itoa(serverPort)}
	node, err := a.createService(ctx, name, vars)
	if err != nil {
		return providers.Info{}, err
	}
	s := a.identify(node, vars)
	a.services.Put(node.ID, s)
	launched, err := ask[struct {
		Domain domain `json:"serviceDomainCreate"`
	}](ctx, a, launchService, arguments{
		Environment: a.EnvironmentID, Service: node.ID, Image: cmp.Or(a.Image, defaultImage), Start: startCommand, Port: serverPort,
	})
	if err == nil && launched.Domain.Domain == "" {
		err = errIncomplete
	}
	if err == nil {
		s.domain, s.startedAt, s.askedAt = launched.Domain.Domain, time.Now(), time.Now()
		a.services.Put(node.ID, s)
	}
	return s.info, blameSettings(err)
}

// createService looks for the service itself when the reply is lost. Found any
// later, it would never be launched.
func (a *adapter) createService(ctx context.Context, name string, vars variables) (serviceNode, error) {
	reply, err := ask[struct {
		Service serviceNode `json:"serviceCreate"`
	}](ctx, a, createService, arguments{Project: a.ProjectID, Environment: a.EnvironmentID, Name: name, Variables: vars})
	if err == nil && reply.Service.ID == "" {
		err = errIncomplete
	}
	if errors.Is(err, providers.ErrUnavailable) {
		instances, _ := a.instances(ctx)
		if i := slices.IndexFunc(instances, func(i instance) bool { return i.Service.Name == name }); i >= 0 {
			return instances[i].Service, nil
		}
	}
	return reply.Service, blameSettings(err)
}

// Get is polled while a sandbox starts, which takes a minute or more. It then
// probes the command server, and asks the API ever more rarely, to catch a failure.
func (a *adapter) Get(ctx context.Context, id string) (providers.Info, error) {
	s, _ := a.services.Get(id)
	if !s.owned || !s.starting() {
		s, err := a.lookUp(ctx, id)
		return s.info, err
	}
	if a.answers(ctx, s) {
		s.info.State, s.startedAt = model.Running, time.Time{}
		a.services.Put(id, s)
		return s.info, nil
	}
	var err error
	if time.Since(s.askedAt) > min(max(s.askedAt.Sub(s.startedAt), 5*time.Second), time.Minute) {
		s, err = a.lookUp(ctx, id)
	}
	if s.info.State == model.Running {
		s.info.State = model.Pending // Railway's edge does not route to it yet
	}
	return s.info, err
}

func (a *adapter) lookUp(ctx context.Context, id string) (service, error) {
	reply, err := ask[struct {
		Instance  instance   `json:"serviceInstance"`
		Variables *variables `json:"variables"`
	}](ctx, a, getService, arguments{Project: a.ProjectID, Environment: a.EnvironmentID, Service: id})
	switch {
	case err != nil:
		return service{}, a.settle(ctx, id, err)
	case reply.Instance.Service.ID != id || reply.Variables == nil:
		return service{}, errIncomplete
	case !reply.Instance.Service.DeletedAt.IsZero():
		a.services.Forget(id)
		return service{}, providers.ErrNotFound
	}
	s := a.identify(reply.Instance.Service, *reply.Variables)
	before, _ := a.services.Get(id)
	s.deployment, s.startedAt = before.deployment, before.startedAt
	if s = a.observe(s, reply.Instance); !s.owned {
		return service{}, providers.ErrForeign
	}
	return s, nil
}

// List costs one request, and one more when it meets services for the first time.
func (a *adapter) List(ctx context.Context) ([]providers.Info, error) {
	instances, err := a.instances(ctx)
	if err != nil {
		return nil, err
	}
	unknown := slices.DeleteFunc(slices.Clone(instances), func(i instance) bool {
		_, known := a.services.Get(i.Service.ID)
		return known
	})
	for batch := range slices.Chunk(unknown, 50) {
		if err := a.readLabels(ctx, batch); err != nil {
			return nil, err
		}
	}
	var listed []providers.Info
	for _, seen := range instances {
		if s, _ := a.services.Get(seen.Service.ID); s.owned {
			listed = append(listed, a.observe(s, seen).info)
		}
	}
	return listed, nil
}

// instances returns the environment's services that are named like sandboxes.
func (a *adapter) instances(ctx context.Context) ([]instance, error) {
	all, err := askPages[instance](ctx, a, listInstances, arguments{Project: a.ProjectID, Environment: a.EnvironmentID})
	return slices.DeleteFunc(all, func(i instance) bool {
		return !namedAsSandbox(i.Service.Name) || !i.Service.DeletedAt.IsZero()
	}), err
}

func (a *adapter) readLabels(ctx context.Context, batch []instance) error {
	args := arguments{Project: a.ProjectID, Environment: a.EnvironmentID, ByAlias: map[string]string{}}
	for i, seen := range batch {
		args.ByAlias[serviceAlias(i)] = seen.Service.ID
	}
	reply, err := ask[map[string]*variables](ctx, a, getVariables(len(batch)), args)
	if errors.Is(err, providers.ErrNotFound) {
		return providers.Errorf(providers.ErrUnavailable, "a service was deleted while the list was read")
	} else if err != nil {
		return err
	}
	for i, seen := range batch {
		vars := reply[serviceAlias(i)]
		if vars == nil {
			return errIncomplete
		}
		a.services.Put(seen.Service.ID, a.identify(seen.Service, *vars))
	}
	return nil
}

// owned returns a service of the account's, with a lookup only the first time.
func (a *adapter) owned(ctx context.Context, id string) (service, error) {
	if s, _ := a.services.Get(id); s.owned {
		return s, nil
	}
	return a.lookUp(ctx, id)
}

// change sends a mutation, after which the service is not known to be running.
func (a *adapter) change(ctx context.Context, s service, document string, args arguments) error {
	s.info.State, s.info.Broken, s.info.Detail, s.startedAt = model.Pending, false, "", time.Time{}
	a.services.Put(s.info.ID, s)
	reply, err := ask[struct {
		Done *bool `json:"done"`
	}](ctx, a, document, args)
	switch {
	case err != nil:
		return a.settle(ctx, s.info.ID, err)
	case reply.Done == nil:
		return errIncomplete
	case !*reply.Done:
		return providers.ErrRefused
	}
	if document == deployService {
		s.startedAt, s.askedAt = time.Now(), time.Now()
		a.services.Put(s.info.ID, s)
	}
	return nil
}

func (a *adapter) Destroy(ctx context.Context, id string) error {
	s, err := a.owned(ctx, id)
	if err != nil {
		return err
	}
	return a.change(ctx, s, deleteService, arguments{Service: id})
}

func (a *adapter) Pause(ctx context.Context, id string) error {
	s, err := a.lookUp(ctx, id)
	if err != nil || s.deployment.ID == "" || s.deployment.Status == "REMOVED" || s.deployment.Status == "REMOVING" {
		return err
	}
	return a.change(ctx, s, removeDeployment, arguments{Deployment: s.deployment.ID})
}

// Resume leaves alone a service that runs or is starting: to deploy it again would wipe its files.
func (a *adapter) Resume(ctx context.Context, id string, _ time.Duration) error {
	s, err := a.lookUp(ctx, id)
	if err != nil || s.info.State != model.Paused && !s.info.Broken {
		return err
	}
	return a.change(ctx, s, deployService, arguments{Environment: a.EnvironmentID, Service: id})
}
