package railway_test

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/providertest"
	"sandbar/providers/railway"
	"sandbar/providers/railway/emulator"
	"sandbar/providers/wire"
)

func TestEmulated(t *testing.T) {
	t.Parallel()
	providertest.Emulated(t, emulator.Emulator)
}

func TestEmulatedWithGittermsServer(t *testing.T) {
	t.Parallel()
	gitterms := emulator.New(emulator.Options{CallsPerHour: 10_000, GittermServer: true})
	providertest.Emulated(t, gitterms, func(target *providertest.Target) { target.NoWebSockets = true })
}

func TestLive(t *testing.T) { providertest.Live(t, railway.Definition) }

// newFixture is on the free plan, and needs no Node.js.
func newFixture(t *testing.T, adjust ...func(*providers.Account)) *providertest.Fixture {
	t.Parallel()
	return providertest.NewFixture(t, emulator.New(emulator.Options{CallsPerHour: 100, GittermServer: true}), "railway", adjust...)
}

func replaceField(old, with string) func(*providers.Account) {
	return func(a *providers.Account) {
		a.Options = jsontext.Value(strings.Replace(string(a.Options), old, with, 1))
	}
}

// graphQL sends a document as another client would.
func graphQL[Data any](t *testing.T, f *providertest.Fixture, query string) Data {
	t.Helper()
	base, _ := wire.ParseOrigin(f.URL + "/graphql/v2")
	reply, err := wire.Send[struct {
		Data   Data           `json:"data"`
		Errors jsontext.Value `json:"errors"`
	}](t.Context(), wire.API{Base: base, Header: http.Header{"Authorization": {"Bearer " + emulator.Token}}},
		wire.Request{Method: http.MethodPost}, map[string]string{"query": query})
	if err != nil || reply.Errors != nil {
		t.Fatalf("%s: %v %s", query, err, reply.Errors)
	}
	return reply.Data
}

// apiRequests counts the requests of a step that spend the hourly budget.
func apiRequests(f *providertest.Fixture, step func()) (count int) {
	f.Record()
	step()
	for _, exchange := range f.Recorded() {
		if exchange.URL.Path == "/graphql/v2" {
			count++
		}
	}
	return count
}

func TestRequestBudget(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var id string
	panel := f.NewProcess()
	for _, step := range []struct {
		name string
		want int
		run  func()
	}{
		{"create two, and wait for them", 4, func() { f.Create(f.Spec()); id = f.Create(f.Spec()) }},
		{"a panel's first refresh", 2, func() { check(panel.List(ctx)) }},
		{"ten more refreshes", 10, func() {
			for range 10 {
				check(panel.List(ctx))
			}
		}},
		{"commands, files and previews", 0, func() {
			f.Adapter = panel
			f.Sh(id, "true")
			check(nil, panel.WriteFile(ctx, id, "/tmp/x", nil))
			check(nil, panel.ReadFile(ctx, id, "/tmp/x", new(strings.Builder)))
			check(panel.Port(ctx, id, 3000, providers.Private))
		}},
		{"two commands in a new process", 1, func() { f.Adapter = f.NewProcess(); f.Sh(id, "true"); f.Sh(id, "true") }},
		{"destroy", 1, func() { check(nil, panel.Destroy(ctx, id)) }},
	} {
		if got := apiRequests(f, step.run); got != step.want {
			t.Errorf("%s: %d API requests, want %d", step.name, got, step.want)
		}
	}
}

func TestWaitingForASlowStartIsRationed(t *testing.T) {
	f := newFixture(t)
	start := time.Now()
	info, err := f.Adapter.Create(t.Context(), f.Spec())
	if err != nil {
		t.Fatal(err)
	}
	f.Inject(emulate.Path("/healthz"), 200, emulate.Status(http.StatusNotFound))
	spent := apiRequests(f, func() {
		for range 200 {
			if got, err := f.Adapter.Get(t.Context(), info.ID); err != nil || got.State != model.Pending {
				t.Fatalf("before its server answers it is %s, error %v", got.State, err)
			}
		}
	})
	if allowed := int(time.Since(start) / (5 * time.Second)); spent > allowed {
		t.Errorf("200 polls cost %d API requests, want at most %d", spent, allowed)
	}
	f.Await(info.ID, func(info providers.Info) bool { return info.State == model.Running })
}

func TestPauseIsSeenAfterAStartThatWasOnlyListed(t *testing.T) {
	f := newFixture(t)
	info, err := f.Adapter.Create(t.Context(), f.Spec())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []model.State{model.Running, model.Paused} {
		listed, err := f.Adapter.List(t.Context())
		if err = errors.Join(err, f.NewProcess().(providers.Pauser).Pause(t.Context(), info.ID)); err != nil || listed[0].State != want {
			t.Fatalf("listed %+v, error %v, want it %s", listed, err, want)
		}
	}
}

func TestWorkGoesOnWhenTheBudgetIsSpent(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	client := providers.NewClient(f.Adapter, railway.Definition.Capabilities(providers.Account{}))
	var err error
	for range 100 {
		_, err = client.List(t.Context())
	}
	if !errors.Is(err, providers.ErrRateLimited) {
		t.Fatalf("past the free plan's limit, a list gave %v", err)
	}
	if err := client.WriteFile(t.Context(), id, "/tmp/x", nil); err != nil {
		t.Errorf("a write, which needs no API request, gave %v", err)
	}
}

func TestStates(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	type seen struct {
		state  model.State
		detail string
		broken bool
	}
	const domain = `{"domain":"x.up.railway.app","targetPort":8080}`
	for _, c := range []struct {
		deployment, domain string
		want               seen
	}{
		{`{"id":"d","status":"SUCCESS"}`, domain, seen{state: model.Running}},
		{`{"id":"d","status":"SLEEPING"}`, domain, seen{state: model.Paused}},
		{`null`, domain, seen{state: model.Paused}},
		{`{"id":"d","status":"CRASHED"}`, domain, seen{model.Pending, "deployment crashed", true}},
		{`{"id":"d","status":"MIGRATING"}`, domain, seen{model.Pending, "MIGRATING", false}},
		{`null`, ``, seen{model.Pending, "without a domain for its command server", true}},
		{`{"id":"d","status":"BUILDING"}`, domain, seen{state: model.Pending}},
	} {
		f.Adapter = f.NewProcess()
		f.Answer(http.StatusOK, fmt.Sprintf(`{"data":{"parent":{"page":{"pageInfo":{},"edges":[{"node":{"latestDeployment":%s,
"service":{"id":%q,"name":"gitterm-sbx-0","createdAt":"2020-01-01T00:00:00Z"},"domains":{"serviceDomains":[%s]}}}]}}}}`, c.deployment, id, c.domain))
		listed, err := f.Adapter.List(t.Context())
		if err != nil || len(listed) != 1 || (seen{listed[0].State, listed[0].Detail, listed[0].Broken}) != c.want {
			t.Errorf("%s: listed %+v, error %v", c.deployment, listed, err)
		}
	}
}

func TestOnlyTheProjectsListProvesAServiceGone(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	for _, message := range []string{"Not Authorized", "ServiceInstance not found", "No such service"} {
		for service, gone := range map[string]bool{id: false, "another": true} {
			f.Answer(http.StatusOK, `{"data":null,"errors":[{"message":"`+message+`"}]}`)
			if _, err := f.Adapter.Get(t.Context(), service); err == nil || errors.Is(err, providers.ErrNotFound) != gone {
				t.Errorf("%q, of a service that is gone (%t), gave %v", message, gone, err)
			}
		}
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for field, value := range map[string]string{"projectId": emulator.ProjectID, "environmentId": emulator.EnvironmentID} {
		t.Run(field, func(t *testing.T) {
			f := newFixture(t, replaceField(value, "mistyped"))
			_, createErr := f.Adapter.Create(t.Context(), f.Spec())
			_, listErr := f.Adapter.List(t.Context())
			_, getErr := f.Adapter.Get(t.Context(), "any")
			account := f.Account(f.URL).Named("railway", t.TempDir())
			replaceField(value, "")(&account)
			_, openErr := railway.Definition.Open(account)
			for _, err := range []error{createErr, listErr, getErr, openErr} {
				if err == nil || errors.Is(err, providers.ErrNotFound) || strings.Count(err.Error(), field) != 1 {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}

func TestLabelsCannotReferToSecrets(t *testing.T) {
	f := newFixture(t)
	spec := f.Spec()
	spec.Name = "${{shared.DATABASE_URL}}"
	if info, err := f.NewProcess().Get(t.Context(), f.Create(spec)); err != nil || info.Name != spec.Name {
		t.Errorf("the name came back as %q, error %v", info.Name, err)
	}
}

func TestResumeKeepsARunningSandboxsFiles(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	f.Sh(id, "touch /root/work")
	if err := f.Adapter.(providers.Pauser).Resume(t.Context(), id, 0); err != nil {
		t.Fatal(err)
	}
	f.Sh(id, "test -e /root/work")
}

func TestServersPortIsKeptFromJobsAndPreviews(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	if got := f.Sh(id, `echo "${PORT-unset}"`); got != "unset\n" {
		t.Errorf("PORT is %q", got)
	}
	for _, port := range []int{8080, 0, 65536} {
		if _, err := f.Adapter.Port(t.Context(), id, port, providers.Private); !errors.Is(err, providers.ErrRefused) {
			t.Errorf("port %d gave %v", port, err)
		}
	}
}

// TestAdoptsGittermsService follows Gitterm's own steps, with a token that was
// derived from a key that has since been replaced.
func TestAdoptsGittermsService(t *testing.T) {
	f := newFixture(t)
	create := func(name, labels string) string {
		return graphQL[map[string]map[string]string](t, f, fmt.Sprintf(`mutation { serviceCreate(input: {projectId: %q, name: %q,
variables: {GITTERM_EXEC_TOKEN: "older", PORT: "8080", GITTERM_LABELS: %q}}) { id } }`, emulator.ProjectID, name, labels))["serviceCreate"]["id"]
	}
	const labels = `{"gitterm_account":"railway","gitterm_workload":"sandbox","gitterm_name":"theirs"}`
	id := create("gitterm-sbx-0123456789ab", labels)
	for _, step := range []string{
		`serviceInstanceUpdate(serviceId: %q, input: {source: {image: "node:22-bookworm-slim"}})`,
		`serviceDomainCreate(input: {serviceId: %q, targetPort: 8080}) { id }`,
		`serviceInstanceDeploy(serviceId: %q, latestCommit: true)`,
	} {
		graphQL[wire.None](t, f, "mutation { "+fmt.Sprintf(step, id)+" }")
	}
	for _, foreign := range []string{create("postgres", labels), create("gitterm-sbx-ffffffffffff", "{broken")} {
		if err := f.Adapter.Destroy(t.Context(), foreign); !errors.Is(err, providers.ErrForeign) {
			t.Errorf("destroying another's service gave %v", err)
		}
	}
	if listed, err := f.Adapter.List(t.Context()); err != nil || len(listed) != 1 || listed[0].Name != "theirs" {
		t.Fatalf("listed %+v, error %v", listed, err)
	}
	f.Sh(id, "true")
}
