package docker

import (
	"bytes"
	"context"
	"io"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"sandbar/providers"
)

// Run implements providers.Provider.
func (p *provider) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	s, err := p.begin(ctx, id, "", cmd.Script, cmd.Env, client.ExecCreateOptions{AttachStdin: cmd.Stdin != nil})
	if err != nil {
		return 0, err
	}
	if cmd.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, cmd.Timeout, providers.ErrTimeout)
		defer cancel()
	}
	return s.follow(ctx, "KILL", cmd.Stdin, func() error {
		_, err := stdcopy.StdCopy(cmd.Stdout, &announcement{session: s, rest: cmd.Stderr}, untilCut{s.stream.Reader})
		return err
	})
}

// untilCut ends quietly at any failure, since an engine resets the connection of
// a script that leaves input unread. exitCode tells that from a lost stream.
type untilCut struct{ io.Reader }

func (u untilCut) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil {
		err = io.EOF
	}
	return n, err
}

// WriteFile implements providers.Provider.
func (p *provider) WriteFile(ctx context.Context, id, path string, content []byte) error {
	return providers.WriteByScript(ctx, p, id, path, bytes.NewReader(content))
}

// ReadFile implements providers.Provider.
func (p *provider) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	return providers.ReadByScript(ctx, p, id, path, w)
}
