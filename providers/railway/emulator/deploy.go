package emulator

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

// SharedSecret is what any reference to another variable is replaced by.
const SharedSecret = "emulated-shared-secret"

var reference = regexp.MustCompile(`\$\{\{[^}]*\}\}`)

func (s service) rendered() map[string]string {
	variables := map[string]string{}
	for name, value := range s.variables {
		variables[name] = reference.ReplaceAllLiteralString(value, SharedSecret)
	}
	return variables
}

// deploy replaces the service's container, and with it every file.
func (v *vendor) deploy(b *box) error {
	if b.Data().image == "" {
		return message("The service has no source")
	}
	first, id := b.Data().deploymentID == "", model.RandomHex(32)
	b.Update(func(s *service) { s.deploymentID, s.status = id, "DEPLOYING" })
	if !first {
		if err := b.Pause(providers.PauseLosesFiles); err != nil {
			return err
		}
	}
	if err := b.Resume(); err != nil {
		return err
	}
	advance := func(to string, from ...string) {
		b.Update(func(s *service) {
			if s.deploymentID == id && slices.Contains(from, s.status) {
				s.status = to
			}
		})
	}
	if v.GittermServer {
		advance("SUCCESS", "DEPLOYING")
		return nil
	}
	s := b.Data()
	alive, ended := context.WithCancel(context.Background())
	go func() {
		defer ended()
		_, _ = b.Run(alive, providers.Command{Script: s.start, Env: emulate.Variables(s.rendered())})
		advance("CRASHED", "DEPLOYING", "SUCCESS")
	}()
	go func() {
		for providers.Sleep(alive, 20*time.Millisecond) == nil {
			reply := httptest.NewRecorder()
			b.Proxy(reply, httptest.NewRequestWithContext(alive, http.MethodGet, "http://healthcheck"+s.healthcheck, nil), s.targetPort)
			if reply.Code == http.StatusOK {
				advance("SUCCESS", "DEPLOYING")
				return
			}
		}
	}()
	return nil
}
