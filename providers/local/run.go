package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"sandbar/providers"
)

// Run implements providers.Provider. The script gets the far ends of three
// pipes, so that its bytes pass through no other process.
func (p *Provider) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	if len(cmd.Script) > maxScript {
		return 0, providers.Errorf(providers.ErrRefused, "a script of %d bytes is over the limit of %d", len(cmd.Script), maxScript)
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if cmd.Timeout > 0 {
		defer time.AfterFunc(cmd.Timeout, func() { fail(providers.ErrTimeout) }).Stop()
	}
	near, far, err := streams()
	if err != nil {
		return 0, err
	}
	defer closeAll(near)
	c, err := p.begin(ctx, id, request{Kind: requestRun, Script: cmd.Script, Env: environment(cmd.Env)}, far...)
	closeAll(far)
	if err != nil {
		return 0, err
	}
	defer c.close()

	if cmd.Stdin == nil {
		near[0].Close()
	} else {
		go feed(near[0], cmd.Stdin, fail)
	}
	var copying sync.WaitGroup
	var turn sync.Mutex
	for i, w := range []io.Writer{cmd.Stdout, cmd.Stderr} {
		copying.Go(func() {
			if err := drain(takingTurns{&turn, w}, near[i+1]); err != nil {
				fail(err)
			}
		})
	}
	answer, _, err := c.await(ctx)
	finish(near[1])
	finish(near[2])
	copying.Wait()
	if cause := context.Cause(ctx); err == nil && !errors.Is(cause, providers.ErrTimeout) {
		err = cause
	}
	return answer.Code, err
}

// streams makes the pipes for input, output and errors.
func streams() (near, far []*os.File, err error) {
	for i := range 3 {
		ours, theirs, err := os.Pipe()
		if err != nil {
			closeAll(append(near, far...))
			return nil, nil, err
		}
		if i == 0 {
			ours, theirs = theirs, ours
		}
		// A script may run as another user, and reopens its pipe to use /dev/stdout.
		_ = theirs.Chmod(0o666)
		near, far = append(near, ours), append(far, theirs)
	}
	return near, far, nil
}

// feed copies the script's input. Input that breaks off ends the script, which
// must not take it for complete.
func feed(pipe *os.File, input io.Reader, fail func(error)) {
	_, err := io.Copy(struct{ io.Writer }{pipe}, input)
	if err == nil || errors.Is(err, syscall.EPIPE) || errors.Is(err, os.ErrClosed) {
		pipe.Close()
		return
	}
	fail(err)
}

// takingTurns lets a caller give one writer for both streams.
type takingTurns struct {
	turn *sync.Mutex
	w    io.Writer
}

func (t takingTurns) Write(p []byte) (int, error) {
	t.turn.Lock()
	defer t.turn.Unlock()
	return t.w.Write(p)
}

// finish tells drain that the script has ended.
func finish(stream *os.File) { _ = stream.SetReadDeadline(time.Unix(1, 0)) }

// maxBuffered is the most that a pipe can hold.
const maxBuffered = 1 << 20

// drain copies a stream to its end or, after finish, as far as it has been
// written: a child that the script left behind may hold it open for ever.
func drain(w io.Writer, stream *os.File) error {
	raw, err := stream.SyscallConn()
	if err != nil {
		return err
	}
	buffer := make([]byte, 64<<10)
	for left := maxBuffered; left > 0; {
		n, err := stream.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_ = raw.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), buffer) })
			left -= n
		}
		if n <= 0 {
			break
		}
		if _, err := w.Write(buffer[:n]); err != nil {
			return err
		}
	}
	return nil
}

// WriteFile implements providers.Provider. Like ReadFile it acts inside the
// sandbox, where no link can lead to the host.
func (p *Provider) WriteFile(ctx context.Context, id, path string, content []byte) error {
	return providers.WriteByScript(ctx, p, id, path, bytes.NewReader(content))
}

// ReadFile implements providers.Provider.
func (p *Provider) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	return providers.ReadByScript(ctx, p, id, path, w)
}

// Terminal implements providers.TerminalOpener.
func (p *Provider) Terminal(ctx context.Context, id string, session providers.Terminal) (int, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c, err := p.begin(ctx, id, request{Kind: requestTerminal, Script: session.Script, Env: environment(session.Env), Size: session.Size})
	if err != nil {
		return 0, err
	}
	defer c.close()
	_, files, err := c.await(ctx)
	if err != nil {
		return 0, fmt.Errorf("open a terminal: %w", err)
	}
	defer closeAll(files)
	if len(files) != 1 {
		return 0, errNoDescriptor
	}
	terminal := files[0]
	if session.Input != nil {
		go func() { _, _ = io.Copy(struct{ io.Writer }{terminal}, session.Input) }()
	}
	go func() {
		for {
			select {
			case size, open := <-session.Resize:
				if !open {
					return
				}
				resize(terminal, size)
			case <-ctx.Done():
				return
			}
		}
	}()
	var copying sync.WaitGroup
	copying.Go(func() {
		if err := drain(session.Output, terminal); err != nil {
			fail(err)
		}
	})
	answer, _, err := c.await(ctx)
	finish(terminal)
	copying.Wait()
	return answer.Code, err
}

func resize(terminal *os.File, size providers.TerminalSize) {
	if raw, err := terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
		})
	}
}
