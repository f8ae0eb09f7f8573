package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbar/engine"
	"sandbar/model"
)

const (
	// withinTimeout is under the minute after which most clients give up on a call,
	// unless they have asked for progress.
	withinTimeout = 50 * time.Second
	// roundTripsSince is the first protocol version in which a server sends no
	// requests: it returns its question, and the client calls again with the answer.
	roundTripsSince = "2026-07-28"
	questionKey     = "question"
)

// call is one use of a tool. It runs apart from the request that began it, so that
// it can wait through a question's round trip, and then do exactly what was shown.
type call struct {
	server *server
	first  *sdk.CallToolRequest
	client *sdk.ClientCapabilities
	eng    *engine.Engine
	cancel context.CancelFunc

	questions chan question
	// asked is the question that a parked call waits on.
	asked question
	// done is closed once value and err are set.
	done  chan struct{}
	value any
	err   error
	// text is the result, and ifUnheard what the next one says should this one be lost.
	text      []string
	ifUnheard string

	mu    sync.Mutex
	step  string
	notes []string
	beats float64
}

type question struct {
	request sdk.InputRequest
	answer  chan sdk.InputResponse
}

// handle serves one request: a new call, or the answer for a parked one.
func (s *server) handle(ctx context.Context, request *sdk.CallToolRequest, run func(context.Context, *call) (any, error)) (*sdk.CallToolResult, any) {
	if request.Params.RequestState == "" {
		s.abandon(request.Params)
		return s.begin(request, run).attend(ctx, request)
	}
	s.mu.Lock()
	c := s.parked[request.Params.RequestState]
	delete(s.parked, request.Params.RequestState)
	s.mu.Unlock()
	if c == nil {
		return failure(errors.New("this answer is for a question that is no longer open; call the tool again"), nil), nil
	}
	c.asked.answer <- request.Params.InputResponses[questionKey]
	return c.attend(ctx, request)
}

// abandon ends a parked call that the client has begun afresh instead of answering,
// since it may hold a lock that the new one needs.
func (s *server) abandon(again *sdk.CallToolParamsRaw) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for state, c := range s.parked {
		_, isApproval := c.asked.request.(*sdk.ElicitParams)
		if old := c.first.Params; isApproval && old.Name == again.Name && bytes.Equal(old.Arguments, again.Arguments) {
			c.cancel()
			delete(s.parked, state)
		}
	}
}

func (s *server) begin(request *sdk.CallToolRequest, run func(context.Context, *call) (any, error)) *call {
	ctx, cancel := context.WithCancel(s.open)
	c := &call{
		server: s, first: request, client: request.ClientCapabilities(), cancel: cancel,
		questions: make(chan question), done: make(chan struct{}), step: request.Params.Name,
	}
	if c.client == nil {
		c.client = &sdk.ClientCapabilities{}
	}
	s.work.Go(func() {
		defer close(c.done)
		defer cancel()
		eng, err := c.workplace(ctx)
		if c.err = err; err == nil {
			c.eng = eng.As(engine.Caller{Origin: model.FromMCP, Account: s.Account, Session: s.session, Ask: c.ask, Report: c.report})
			c.value, c.err = run(ctx, c)
		}
	})
	return c
}

// attend waits for the call's end or its next question, and reports progress meanwhile.
func (c *call) attend(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, any) {
	beat := time.NewTicker(time.Second)
	defer beat.Stop()
	stop := context.AfterFunc(ctx, c.cancel)
	defer stop()
	for {
		select {
		case <-c.done:
			return c.result(ctx.Err() == nil)
		case c.asked = <-c.questions:
			state := model.RandomHex(32)
			c.server.mu.Lock()
			c.server.parked[state] = c
			result := &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{questionKey: c.asked.request}, RequestState: state}
			c.server.mu.Unlock()
			return result, nil
		case <-beat.C:
			if token := request.Params.GetProgressToken(); token != nil && ctx.Err() == nil {
				c.mu.Lock()
				c.beats++
				progress := sdk.ProgressNotificationParams{ProgressToken: token, Progress: c.beats, Message: line(c.step)}
				c.mu.Unlock()
				_ = request.Session.NotifyProgress(ctx, &progress) // A lost connection ends ctx.
			}
		}
	}
}

// input puts a request to the client: with send where the protocol version allows
// that, and else through a round trip. A missing or mismatched answer is nil.
func input[Request sdk.InputRequest, Answer any](ctx context.Context, c *call, request Request, send func(context.Context, Request) (*Answer, error)) (*Answer, error) {
	if c.first.ProtocolVersion() < roundTripsSince {
		return send(ctx, request)
	}
	asked := question{request, make(chan sdk.InputResponse, 1)}
	for questions := c.questions; ; questions = nil {
		select {
		case questions <- asked:
		case response := <-asked.answer:
			answer, _ := any(response).(*Answer)
			return answer, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// usualWait is how long a tool waits when the agent names no time.
func (c *call) usualWait() time.Duration {
	if c.first.Params.GetProgressToken() == nil {
		return withinTimeout
	}
	return time.Minute
}

func (c *call) report(notice engine.Notice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.step = notice.Text; !notice.Step {
		c.notes = append(c.notes, notice.Text)
	}
}

// doing sets the text of the progress reports.
func (c *call) doing(format string, args ...any) {
	c.report(engine.Notice{Text: fmt.Sprintf(format, args...), Step: true})
}

func (c *call) transferring(progress model.Progress) {
	c.doing("%s of %s transferred", humanize.IBytes(uint64(progress.Bytes)), humanize.IBytes(uint64(progress.TotalBytes)))
}

// note adds something that the agent must know, to both forms of the result.
func (c *call) note(format string, args ...any) {
	c.report(engine.Notice{Text: fmt.Sprintf(format, args...)})
}

// say adds one line to the result's text.
func (c *call) say(format string, args ...any) {
	c.text = append(c.text, line(fmt.Sprintf(format, args...)))
}

// sandbox resolves an id, and has the ends of that sandbox's jobs reported from now on.
func (c *call) sandbox(ctx context.Context, id string) (model.Row, error) {
	row, err := c.eng.FindForTools(ctx, id)
	if err == nil {
		c.server.jobs.Adopt(row)
	}
	return row, err
}
