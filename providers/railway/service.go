package railway

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// service is what the adapter remembers of one service.
type service struct {
	// The owner, the labels in info and the token never change, so are read once.
	owned bool
	token model.Secret
	info  providers.Info

	domain     string
	deployment deployment
	// startedAt is when a deployment that has not yet answered was first seen,
	// and askedAt when the API was last asked about it.
	startedAt, askedAt time.Time
}

const (
	// launchTime is how long a new service may go without a deployment.
	launchTime = 2 * time.Minute
	// startTime is how long a deployment is waited for by probing its server.
	startTime = 10 * time.Minute
)

func (s service) starting() bool { return time.Since(s.startedAt) < startTime }

// serverToken is the token that Gitterm derives for a service's command server.
func serverToken(key model.Secret, serviceName string) model.Secret {
	mac := hmac.New(sha256.New, []byte(key.Reveal()))
	mac.Write([]byte("gitterm-exec:" + serviceName))
	return model.Secret(hex.EncodeToString(mac.Sum(nil)))
}

func namedAsSandbox(name string) bool {
	return strings.HasPrefix(name, providers.WorkloadJobs.NamePrefix()) || strings.HasPrefix(name, providers.WorkloadAgent.NamePrefix())
}

// encodeLabels escapes every $, or Railway would replace ${{NAME}} in a label
// with the value of a shared secret.
func encodeLabels(labels providers.LabelSet) (string, error) {
	text, err := json.Marshal(labels, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return strings.ReplaceAll(string(text), "$", `\u0024`), err
}

// identify reads what never changes.
func (a *adapter) identify(node serviceNode, vars variables) service {
	s := service{info: providers.Info{ID: node.ID, State: model.Pending, CreatedAt: node.CreatedAt.Time}}
	var labels providers.LabelSet
	s.owned = namedAsSandbox(node.Name) &&
		json.Unmarshal([]byte(vars.Labels), &labels, jsontext.AllowInvalidUTF8(true)) == nil && labels.Describe(a.account, &s.info)
	// The stored token still works after the account's key has been replaced.
	s.token = cmp.Or(model.Secret(vars.Token), serverToken(a.key, node.Name))
	return s
}

// observe brings a service up to date, and remembers it.
func (a *adapter) observe(s service, seen instance) service {
	if s.deployment.Status == "SUCCESS" && seen.LatestDeployment.Status != "SUCCESS" {
		s.startedAt = time.Time{} // that start is over, whether or not it was probed
	}
	s.deployment, s.askedAt, s.domain = seen.LatestDeployment, time.Now(), ""
	for _, d := range seen.Domains.ServiceDomains {
		if s.domain == "" && cmp.Or(d.TargetPort, serverPort) == serverPort {
			s.domain = d.Domain
		}
	}
	info := &s.info
	info.State, info.Broken, info.Detail = model.Pending, false, ""
	switch status := s.deployment.Status; status {
	case "SUCCESS":
		info.State = model.Running
	case "QUEUED", "INITIALIZING", "BUILDING", "DEPLOYING", "WAITING":
		if !s.starting() {
			s.startedAt = time.Now()
		}
	case "", "REMOVING", "REMOVED", "SLEEPING":
		// Just after a deploy, the latest deployment may still be the old one.
		if !s.starting() {
			info.State = model.Paused
		}
	case "FAILED", "CRASHED", "SKIPPED":
		info.Broken, info.Detail, s.startedAt = true, "deployment "+strings.ToLower(status), time.Time{}
	default:
		info.Detail = a.api.Scrub(status)
	}
	if s.domain == "" && !info.Broken {
		info.State = model.Pending
		if time.Since(info.CreatedAt) > launchTime {
			info.Broken, info.Detail = true, "without a domain for its command server"
		}
	}
	a.services.Put(info.ID, s)
	return s
}
