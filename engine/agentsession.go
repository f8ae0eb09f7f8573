package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"sandbar/engine/agents"
	"sandbar/engine/agents/setup"
	"sandbar/engine/jobs"
	"sandbar/engine/preview"
	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// How often an attached sandbox is asked for its cost, and elsewhere for its changes too.
const (
	agentPollHere      = 2 * time.Second
	agentPollElsewhere = 30 * time.Second
)

// AgentSession is one client of an agent's sandbox.
type AgentSession struct {
	Ref model.Ref

	e        *Engine
	box      agents.Sandbox
	launch   agents.Launch
	builds   agentBuilds
	autoStop setup.AutoStop
	// hide takes the secrets' values out of what a hook or the server has printed.
	hide func(string) string
	// client is a file that stays locked for as long as the session is open.
	client  string
	release func()
}

func (s *agentStart) openSession(ref model.Ref, box agents.Sandbox, launch agents.Launch) (*AgentSession, error) {
	client := filepath.Join(s.clientsDir(ref), model.RandomHex(12))
	release, err := records.TryLock(client)
	if release == nil {
		return nil, fmt.Errorf("lock %s: %w", client, err)
	}
	// A session must not resume what its user has stopped from elsewhere.
	box.Recover = nil
	launch.KeepServer = s.otherClients(ref, client) > 0
	launch.Leased = deadlineDeletes(box.Client.Capabilities)
	var secrets jobs.Environment
	for _, secret := range s.setup.Secrets {
		secrets = append(secrets, jobs.Secret(secret.Variable))
	}
	return &AgentSession{Ref: ref, hide: secrets.Redact, e: s.Engine, box: box, launch: launch, builds: s.builds(), autoStop: s.setup.AutoStop, client: client, release: release}, nil
}

func (e *Engine) clientsDir(ref model.Ref) string {
	return filepath.Join(e.paths.SandboxState(ref), "clients")
}

// otherClients counts a sandbox's open sessions, and clears away those of dead
// processes. It is called under the agent's lock.
func (e *Engine) otherClients(ref model.Ref, own string) (count int) {
	entries, _ := os.ReadDir(e.clientsDir(ref))
	for _, entry := range entries {
		client := filepath.Join(e.clientsDir(ref), entry.Name())
		if release, _ := records.TryLock(client); release != nil {
			_ = os.Remove(client)
			release()
		} else if client != own {
			count++
		}
	}
	return count
}

// Attach runs the agent, or the shell, on a terminal and returns its exit code.
func (s *AgentSession) Attach(ctx context.Context, terminal ShellOptions) (int, error) {
	if terminal.Ready != nil {
		if err := terminal.Ready(); err != nil {
			return 0, err
		}
	}
	defer s.watch(ctx)()
	script, variables := s.box.Script(s.launch)
	return s.box.Terminal(ctx, providers.Terminal{
		Script: script, Env: variables, Input: terminal.Input, Output: terminal.Output, Size: terminal.Size, Resize: terminal.Resize,
	})
}

// Run is Attach without a terminal. What the program writes to its standard error is
// reported when it fails.
func (s *AgentSession) Run(ctx context.Context, input io.Reader, output io.Writer) (int, error) {
	defer s.watch(ctx)()
	script, variables := s.box.Script(s.launch)
	err := s.box.Run(ctx, remote.Script{Text: script, Secrets: variables, Input: input, Stdout: output, Live: true})
	exit, ended := errors.AsType[*remote.ExitError](err)
	if !ended {
		return 0, err
	}
	if exit.Stderr != "" {
		s.e.notice("%s", s.hide(strings.TrimPrefix(exit.Stderr, "sandbar: ")))
	}
	return exit.Code, nil
}

// AgentServer is how to reach an agent's server from this machine.
type AgentServer struct {
	URL  string `json:"url"`
	User string `json:"user"`
	// PasswordFile holds the password, and Dir is the folder to work in.
	PasswordFile string `json:"passwordFile"`
	Dir          string `json:"directory"`
}

// Serve starts the agent's server and lends it a port of this machine's loopback until
// ctx ends. The output of startup hooks goes to log.
func (s *AgentSession) Serve(ctx context.Context, log io.Writer, ready func(AgentServer) error) error {
	script, variables := s.box.Script(s.launch)
	last := &lastLine{others: log, hide: s.hide}
	if err := s.box.Run(ctx, remote.Script{Text: "exec 2>&1\n" + script, Secrets: variables, Stdout: last, Live: true}); err != nil {
		return fmt.Errorf("%s: %w", s.hide(strings.TrimPrefix(last.text, "sandbar: ")), err)
	}
	upstream := preview.NewUpstream(agents.DaemonPort, func(ctx context.Context) (providers.Endpoint, error) {
		return s.box.Port(ctx, agents.DaemonPort, providers.Private)
	})
	defer upstream.Close()
	url, stop, err := upstream.Relay()
	if err != nil {
		return err
	}
	defer stop()
	defer s.watch(ctx)()
	if err := ready(AgentServer{URL: url, User: agents.ServerUser, PasswordFile: s.e.serverPasswordFile(s.Ref), Dir: last.text}); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// lastLine holds back the last line of what is written to it, and passes the others on.
type lastLine struct {
	text, partial string
	others        io.Writer
	hide          func(string) string
}

func (l *lastLine) Write(p []byte) (int, error) {
	const longest = 4096
	for piece := range strings.Lines(string(p)) {
		if l.partial += piece; strings.HasSuffix(piece, "\n") || len(l.partial) > longest {
			if l.text != "" {
				fmt.Fprintln(l.others, model.Printable(l.hide(l.text)))
			}
			l.text, l.partial = strings.TrimSuffix(l.partial, "\n"), ""
		}
	}
	return len(p), nil
}

// watch keeps the cost and the staged changes fresh until it is stopped. It reports
// nothing, since the agent has the terminal; Close does.
func (s *AgentSession) watch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	quiet := s.e.As(Caller{})
	interval := agentPollElsewhere
	if s.box.Client.Capabilities.OnThisMachine {
		interval = agentPollHere
	}
	var watching sync.WaitGroup
	watching.Go(func() { quiet.lookForUpgrade(ctx, s.builds, s.box) })
	watching.Go(func() {
		// The first looks come sooner, since nothing of a new sandbox is staged yet.
		for wait := agentPollHere; providers.Sleep(ctx, wait) == nil; wait = min(4*wait, interval) {
			if s.launch.Leased {
				_ = s.box.RenewLease(ctx)
			}
			_, _ = quiet.RefreshAgent(ctx, s.Ref, true)
			if !s.box.Client.Capabilities.OnThisMachine {
				_, _ = quiet.stageAgent(ctx, s.Ref)
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}
