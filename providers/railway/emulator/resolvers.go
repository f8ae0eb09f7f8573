package emulator

import (
	"cmp"
	"net/http"
	"slices"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

// service is what Railway knows of one service, in its one environment.
type service struct {
	name                      string
	variables                 map[string]string
	image, start, healthcheck string
	label                     string // of its domain
	targetPort                int
	deploymentID, status      string
}

type box = emulate.Box[service]

// scoped refuses another project or environment.
func scoped(resolve resolver) resolver {
	return func(a arguments) (any, error) {
		switch {
		case cmp.Or(a.ProjectID, a.Input.ProjectID, ProjectID) != ProjectID:
			return nil, message("Project not found")
		case cmp.Or(a.EnvironmentID, a.Input.EnvironmentID, EnvironmentID) != EnvironmentID:
			return nil, message("Environment not found")
		}
		return resolve(a)
	}
}

// onService fails with missing when the arguments name no service. Railway's
// wording for that is not known, so the fields use both of the likely ones.
func (v *vendor) onService(missing message, resolve func(*box, arguments) (any, error)) resolver {
	return scoped(func(a arguments) (any, error) {
		if b := v.Find(cmp.Or(a.ServiceID, a.Input.ServiceID, a.ID)); b != nil {
			return resolve(b, a)
		}
		return nil, missing
	})
}

const (
	notFound      message = "Service not found"
	notAuthorized message = "Not Authorized"
)

func serviceObject(b *box) object {
	return object{"id": b.ID, "name": b.Data().name, "createdAt": model.At(b.CreatedAt), "deletedAt": nil}
}

func domainObject(r *http.Request, s service) object {
	return object{"id": "domain-" + s.label, "domain": s.label + "." + emulate.Domain(r), "targetPort": s.targetPort}
}

func instanceObject(r *http.Request, b *box) object {
	s, domains := b.Data(), []object{}
	if s.label != "" {
		domains = append(domains, domainObject(r, s))
	}
	instance := object{
		"serviceId": b.ID, "serviceName": s.name, "service": serviceObject(b),
		"latestDeployment": nil, "domains": object{"serviceDomains": domains},
	}
	if s.deploymentID != "" {
		instance["latestDeployment"] = object{"id": s.deploymentID, "status": s.status}
	}
	return instance
}

func (v *vendor) connection(node func(*box) object) resolver {
	return func(a arguments) (any, error) {
		boxes, next := emulate.Page(v.All(), a.After, cmp.Or(a.First, 100))
		edges := []object{}
		for _, b := range boxes {
			edges = append(edges, object{"node": node(b)})
		}
		return object{"edges": edges, "pageInfo": object{"hasNextPage": next != "", "endCursor": model.NullString(next)}}, nil
	}
}

func (v *vendor) queries(r *http.Request) object {
	return object{
		"service":         v.onService(notFound, func(b *box, _ arguments) (any, error) { return serviceObject(b), nil }),
		"serviceInstance": v.onService(notAuthorized, func(b *box, _ arguments) (any, error) { return instanceObject(r, b), nil }),
		"variables":       v.onService(notFound, func(b *box, _ arguments) (any, error) { return b.Data().rendered(), nil }),
		"project": resolver(func(a arguments) (any, error) {
			a.ProjectID = a.ID
			return scoped(func(arguments) (any, error) { return object{"services": v.connection(serviceObject)}, nil })(a)
		}),
		"environment": resolver(func(a arguments) (any, error) {
			a.EnvironmentID = a.ID
			instances := v.connection(func(b *box) object { return instanceObject(r, b) })
			return scoped(func(arguments) (any, error) { return object{"serviceInstances": instances}, nil })(a)
		}),
	}
}

func (v *vendor) mutations(r *http.Request) object {
	return object{
		"serviceCreate": scoped(v.create),
		"serviceInstanceUpdate": v.onService(notFound, func(b *box, a arguments) (any, error) {
			b.Update(func(s *service) {
				s.image = cmp.Or(a.Input.Source.Image, s.image)
				s.start = cmp.Or(a.Input.StartCommand, s.start)
				s.healthcheck = cmp.Or(a.Input.HealthcheckPath, s.healthcheck)
			})
			return true, nil
		}),
		"serviceDomainCreate": v.onService(notFound, func(b *box, a arguments) (any, error) {
			b.Update(func(s *service) { s.label, s.targetPort = s.name+"-production", a.Input.TargetPort })
			return domainObject(r, b.Data()), nil
		}),
		"serviceInstanceDeploy": v.onService(notFound, func(b *box, _ arguments) (any, error) { return true, v.deploy(b) }),
		"serviceDelete":         v.onService(notFound, func(b *box, _ arguments) (any, error) { return true, b.Destroy() }),
		"deploymentRemove": resolver(func(a arguments) (any, error) {
			b := v.FindFunc(func(b *box) bool { return b.Data().deploymentID == a.ID })
			if b == nil {
				return nil, message("Deployment not found")
			}
			b.Update(func(s *service) { s.status = "REMOVED" })
			return true, b.Pause(providers.PauseLosesFiles)
		}),
	}
}

func (v *vendor) create(a arguments) (any, error) {
	if slices.ContainsFunc(v.All(), func(b *box) bool { return b.Data().name == a.Input.Name }) {
		return nil, message("A service with that name already exists")
	}
	id := model.RandomHex(8) + "-" + model.RandomHex(4) + "-4000-8000-" + model.RandomHex(12)
	b, err := v.Create(id, "", service{name: a.Input.Name, variables: a.Input.Variables})
	if err != nil {
		return nil, err
	}
	return serviceObject(b), nil
}
