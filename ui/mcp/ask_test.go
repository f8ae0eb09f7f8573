package mcp_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model/testenv"
	"sandbar/ui/mcp"
)

func remoteWorld(t *testing.T) *enginetest.World {
	t.Parallel()
	w := enginetest.New(t)
	w.Use("e2b")
	w.WriteFile("a.txt", "shown\n")
	return w
}

func accept(decision approval.Decision) *sdk.ElicitResult {
	return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"decision": string(decision)}}
}

func TestApprovalInTheClient(t *testing.T) {
	for _, version := range []string{direct, roundTrip} {
		t.Run(version, func(t *testing.T) {
			w := remoteWorld(t)
			answers := make(chan *sdk.ElicitResult, 1)
			a := connect(t, w, setup{version: version, client: sdk.ClientOptions{
				ElicitationHandler: func(_ context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					if strings.HasPrefix(request.Params.Message, "Upload") {
						w.WriteFile("late.txt", "never shown\n")
					}
					select {
					case answer := <-answers:
						return answer, nil
					default:
						t.Errorf("asked again: %s", request.Params.Message)
						return accept(approval.Deny), nil
					}
				},
			}})
			for answer, code := range map[*sdk.ElicitResult]string{
				{Action: "decline"}: "DENIED", {Action: "cancel"}: "NEEDS_APPROVAL", accept(approval.Deny): "DENIED",
			} {
				answers <- answer
				a.refused(code, "create", "")
			}
			if n := w.Emulator.Count(); n > 0 {
				t.Errorf("denials made %d requests", n)
			}

			answers <- accept(approval.Once)
			_, in := a.create()
			answers <- accept(approval.Once)
			a.call("sync", "%s", in)
			answers <- accept(approval.Always)
			if job := a.call("exec", `%s,"command":"ls"`, in); job.UntrustedLog != "a.txt\n" {
				t.Errorf("more was sent than was approved: %q", job.UntrustedLog)
			}
			a.call("exec", `%s,"command":"true"`, in)
			answers <- accept(approval.Deny)
			a.refused("DENIED", "sync", "%s", in)
		})
	}
}

func nextRequest(t *testing.T, inbox approval.Inbox) (request approval.Waiting) {
	t.Helper()
	testenv.Eventually(t, "a request is in the inbox", func() bool {
		open, _ := inbox.Waiting()
		if len(open) > 0 {
			request = open[0]
		}
		return len(open) > 0
	})
	return request
}

func TestApprovalInTheInbox(t *testing.T) {
	w := remoteWorld(t)
	inbox := w.Open().Inbox()
	var told atomic.Bool
	a := connect(t, w, setup{client: sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, request *sdk.ProgressNotificationClientRequest) {
			if strings.Contains(request.Params.Message, "sandbar approve") {
				told.Store(true)
			}
		},
	}})
	replies := make(chan reply)
	for _, turn := range []struct {
		decision approval.Decision
		want     string
	}{{approval.Deny, "DENIED"}, {approval.Always, "Created"}} {
		if n := w.Emulator.Count(); n > 0 {
			t.Errorf("%d requests were made without approval", n)
		}
		go func() { replies <- a.try(t.Context(), "create", "") }()
		request := nextRequest(t, inbox)
		if request.From != "test agent" || request.Project != w.Dir {
			t.Errorf("got %+v", request)
		}
		testenv.Eventually(t, "progress says where to approve", told.Load)
		if err := inbox.Answer(request.ID, turn.decision); err != nil {
			t.Fatal(err)
		}
		contains(t, (<-replies).text, turn.want)
	}
	_, in := a.create()

	ctx, cancel := context.WithCancel(t.Context())
	go a.try(ctx, "sync", "%s", in)
	nextRequest(t, inbox)
	cancel()
	testenv.Eventually(t, "the cancelled request is withdrawn", func() bool {
		open, _ := inbox.Waiting()
		return len(open) == 0
	})
}

func TestNoAnswerApprovesNothing(t *testing.T) {
	w := remoteWorld(t)
	hasty := mcp.Options{Patience: 500 * time.Millisecond}
	connect(t, w, setup{server: hasty}).refused("sandbar approve", "create", "")

	answering := func(handler func(context.Context) (*sdk.ElicitResult, error)) *agent {
		return connect(t, w, setup{server: hasty, version: direct, client: sdk.ClientOptions{
			ElicitationHandler: func(ctx context.Context, _ *sdk.ElicitRequest) (*sdk.ElicitResult, error) { return handler(ctx) },
		}})
	}
	answering(func(context.Context) (*sdk.ElicitResult, error) { return nil, errors.New("no screen") }).refused("NEEDS_APPROVAL", "create", "")
	answering(func(ctx context.Context) (*sdk.ElicitResult, error) {
		<-ctx.Done()
		return accept(approval.Once), nil
	}).refused("Nobody answered", "create", "")
	if n := w.Emulator.Count(); n > 0 {
		t.Errorf("%d requests were made without approval", n)
	}
}

func TestAnAnswerCountsOnlyForItsOpenQuestion(t *testing.T) {
	w := remoteWorld(t)
	a := connect(t, w, setup{version: roundTrip, server: mcp.Options{KeepDir: true}, client: sdk.ClientOptions{
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return nil, errors.ErrUnsupported
		},
	}})
	send := func(name, state string) *sdk.CallToolResult {
		result, err := a.session.CallTool(t.Context(), &sdk.CallToolParams{
			Name: "sandbox_create", Arguments: map[string]string{"name": name},
			RequestState: state, InputResponses: sdk.InputResponseMap{"question": accept(approval.Once)},
		})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	abandoned, open := send("shown", "").RequestState, send("shown", "").RequestState
	contains(t, send("swapped", open).Content[0].(*sdk.TextContent).Text, `"shown"`)
	for _, state := range []string{abandoned, open, "invented"} {
		if !send("shown", state).IsError {
			t.Errorf("the state %q was taken", state)
		}
	}
	if made := w.Emulator.IDs(); len(made) != 1 {
		t.Errorf("one approval made %q", made)
	}
}

func TestOpenCodesRulesApply(t *testing.T) {
	w := remoteWorld(t)
	w.WriteFile(w.Home+"/.config/opencode/opencode.json", `{"permissions":[
		{"action":"gitterm.sandbox.provision","resource":"e2b:*","effect":"allow"},
		{"action":"gitterm.sandbox.exec","resource":"*","effect":"deny"}]}`)
	a := connect(t, w, setup{})
	_, in := a.create()
	a.refused("opencode.json denies", "exec", `%s,"command":"true"`, in)
}
