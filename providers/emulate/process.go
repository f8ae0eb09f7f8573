package emulate

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/coder/websocket"

	"sandbar/providers"
)

// Process is a command or terminal that outlives the request that started it,
// and takes its input and signals from later ones.
type Process struct {
	// Input feeds the process. A write waits until it has been read.
	Input io.WriteCloser
	// Done is closed once Code and Err are set.
	Done chan struct{}
	Code int
	Err  error

	resize chan providers.TerminalSize
	kill   context.CancelCauseFunc
	start  func()
}

// ErrKilled is the Err of a process that Kill ended.
var ErrKilled = errors.New("killed")

// NewProcess prepares a command for Start. With openInput it reads Process.Input;
// otherwise its input is empty.
func (b *Box[T]) NewProcess(cmd providers.Command, openInput bool) *Process {
	return newProcess(func(ctx context.Context, input io.ReadCloser, _ <-chan providers.TerminalSize) (int, error) {
		if openInput {
			cmd.Stdin = input
		} else {
			input.Close()
		}
		return b.Run(ctx, cmd)
	})
}

// NewTerminal is NewProcess on a terminal, whose output goes to cmd.Stdout.
func (b *Box[T]) NewTerminal(cmd providers.Command, size providers.TerminalSize) *Process {
	return newProcess(func(ctx context.Context, input io.ReadCloser, resize <-chan providers.TerminalSize) (int, error) {
		return b.Terminal(ctx, providers.Terminal{Script: cmd.Script, Env: cmd.Env, Input: input, Output: cmd.Stdout, Size: size, Resize: resize})
	})
}

func newProcess(run func(context.Context, io.ReadCloser, <-chan providers.TerminalSize) (int, error)) *Process {
	ctx, kill := context.WithCancelCause(context.Background())
	reader, writer := io.Pipe()
	p := &Process{Input: writer, Done: make(chan struct{}), resize: make(chan providers.TerminalSize), kill: kill}
	p.start = sync.OnceFunc(func() {
		go func() {
			defer close(p.Done)
			defer reader.Close()
			if p.Code, p.Err = run(ctx, reader, p.resize); p.Err != nil && ctx.Err() != nil {
				p.Err = context.Cause(ctx)
			}
		}()
	})
	return p
}

// Start runs the process, unless it has been started.
func (p *Process) Start() { p.start() }

// Kill ends the process.
func (p *Process) Kill() {
	p.kill(ErrKilled)
	p.Start()
}

// Resize changes the size of a terminal that has been started.
func (p *Process) Resize(ctx context.Context, size providers.TerminalSize) {
	select {
	case p.resize <- size:
	case <-p.Done:
	case <-ctx.Done():
	}
}

// Attend feeds a socket's binary frames to the process, and hands its text frames
// to onText. It reports whether the process ended before the client left.
func (p *Process) Attend(ctx context.Context, socket *websocket.Conn, onText func([]byte)) bool {
	left := make(chan struct{})
	go func() {
		defer close(left)
		for {
			switch kind, data, err := socket.Read(ctx); {
			case err != nil:
				return
			case kind == websocket.MessageText:
				onText(data)
			default:
				_, _ = p.Input.Write(data)
			}
		}
	}()
	select {
	case <-p.Done:
		return true
	case <-left:
		return false
	}
}
