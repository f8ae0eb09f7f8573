package mcp_test

import (
	"context"
	stdjson "encoding/json"
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbar/engine/enginetest"
	"sandbar/ui/mcp"
)

// The protocol versions in which a server asks directly, and through a round trip.
const direct, roundTrip = "2025-11-25", "2026-07-28"

// agent is a client with a server of its own.
type agent struct {
	t       *testing.T
	session *sdk.ClientSession
	// hangUp disconnects, and waits for the server to end.
	hangUp func()
}

type setup struct {
	server  mcp.Options
	client  sdk.ClientOptions
	version string
	root    string
}

func connect(t *testing.T, w *enginetest.World, with setup) *agent {
	t.Helper()
	near, far := sdk.NewInMemoryTransports()
	eng, ended := w.Open(), make(chan struct{})
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer close(ended)
		defer eng.Close()
		if err := mcp.Serve(ctx, eng, far, with.server); err != nil {
			t.Errorf("serve: %v", err)
		}
	}()
	client := sdk.NewClient(&sdk.Implementation{Name: "test agent"}, &with.client)
	if with.root != "" {
		client.AddRoots(&sdk.Root{URI: "file://" + with.root}) //nolint:staticcheck // Deprecated, but clients still send roots.
	}
	session, err := client.Connect(t.Context(), near, &sdk.ClientSessionOptions{ProtocolVersion: with.version})
	if err != nil {
		t.Fatal(err)
	}
	a := &agent{t, session, func() {
		stop()
		<-ended
		_ = session.Close()
	}}
	t.Cleanup(a.hangUp)
	return a
}

// reply holds the members of every tool's structured value.
type reply struct {
	SandboxID, JobID, Status, UntrustedLog, LocalPath, ProjectDir string
	ExitCode                                                      *int
	Stale                                                         bool
	Excluded, Notes                                               []string

	text   string
	failed bool
}

// try calls a tool with arguments that are the members of a JSON object.
func (a *agent) try(ctx context.Context, tool, format string, args ...any) (r reply) {
	params := &sdk.CallToolParams{Name: "sandbox_" + tool}
	if err := json.Unmarshal(fmt.Appendf(nil, "{"+format+"}", args...), &params.Arguments); err != nil {
		a.t.Error(err)
	}
	params.SetProgressToken(tool)
	result, err := a.session.CallTool(ctx, params)
	if err != nil {
		return reply{text: err.Error(), failed: true}
	}
	// The SDK keeps numbers in a type that only the standard package knows.
	value, _ := stdjson.Marshal(result.StructuredContent)
	if err := json.Unmarshal(value, &r, json.MatchCaseInsensitiveNames(true)); err != nil {
		a.t.Error(err)
	}
	r.text, r.failed = result.Content[0].(*sdk.TextContent).Text, result.IsError
	return r
}

func (a *agent) call(tool, format string, args ...any) reply {
	a.t.Helper()
	r := a.try(a.t.Context(), tool, format, args...)
	if r.failed {
		a.t.Fatalf("%s failed: %s", tool, r.text)
	}
	return r
}

func (a *agent) refused(want, tool, format string, args ...any) {
	a.t.Helper()
	if r := a.try(a.t.Context(), tool, format, args...); !r.failed || !strings.Contains(r.text, want) {
		a.t.Errorf("%s {%s} gave %q, want an error with %q", tool, fmt.Sprintf(format, args...), r.text, want)
	}
}

// create returns the member that names a new sandbox.
func (a *agent) create() (id, member string) {
	a.t.Helper()
	id = a.call("create", "").SandboxID
	return id, fmt.Sprintf(`"sandboxId":%q`, id)
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
