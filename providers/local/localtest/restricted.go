package localtest

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/local"
)

// Definition is a local provider with no streaming, no channel for secrets, no
// optional call, output that passes through text, and exe.dev's request limits.
// The engine takes it for a remote one.
var Definition = providers.Definition{
	Name:         "restricted",
	Title:        "Restricted",
	Mode:         model.Direct,
	Capabilities: func(providers.Account) providers.Capabilities { return Capabilities() },
	Open: func(account providers.Account) (providers.Provider, error) {
		return Restricted(local.New(local.Options{
			Dir:     filepath.Join(account.Host.StateDir, "restricted"),
			Account: account.Name,
			Network: local.NetworkNone,
			Host:    account.Host,
		})), nil
	},
}

// Capabilities are those of a Restricted provider with the default home.
func Capabilities() providers.Capabilities {
	return providers.Capabilities{
		Home:       "/home/user",
		Expiry:     providers.ExpiryHard,
		Previews:   providers.PreviewsPrivate,
		MinPort:    1,
		MaxPort:    65535,
		TextOutput: true,
		MaxScript:  45 << 10,
		MaxOutput:  6 << 20,
		MaxWrite:   45 << 10,
		MaxRead:    4 << 20,
		MaxCall:    30 * time.Second,
	}
}

// Restricted refuses whatever Capabilities does not declare.
func Restricted(p *local.Provider) providers.Provider { return restricted{p} }

type restricted struct{ providers.Provider }

func refuse(what string) error { return providers.Errorf(providers.ErrRefused, "%s", what) }

func (r restricted) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	limits := Capabilities()
	switch {
	case cmd.Stdin != nil:
		return 0, refuse("input cannot be streamed")
	case len(cmd.Env) > 0:
		return 0, refuse("there is no channel for variables")
	case len(cmd.Script) > limits.MaxScript:
		return 0, refuse("the script is over MaxScript")
	case cmd.Timeout <= 0 || cmd.Timeout > limits.MaxCall:
		return 0, refuse("the timeout is missing or over MaxCall")
	}
	destination := cmd.Stdout
	output := &bounded{limit: limits.MaxOutput}
	cmd.Script, cmd.Stdout, cmd.Stderr = "exec 2>&1; "+cmd.Script, output, output
	code, err := r.Provider.Run(ctx, id, cmd)
	if err != nil {
		return 0, err
	}
	_, err = destination.Write(bytes.ToValidUTF8(output.data, []byte("\uFFFD")))
	return code, err
}

func (r restricted) WriteFile(ctx context.Context, id, path string, content []byte) error {
	if len(content) > Capabilities().MaxWrite {
		return refuse("the file is over MaxWrite")
	}
	return r.Provider.WriteFile(ctx, id, path, content)
}

func (r restricted) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	content := &bounded{limit: Capabilities().MaxRead}
	if err := r.Provider.ReadFile(ctx, id, path, content); err != nil {
		return err
	}
	_, err := w.Write(content.data)
	return err
}

type bounded struct {
	data  []byte
	limit int
}

func (b *bounded) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > b.limit {
		return 0, refuse("the reply is over MaxOutput or MaxRead")
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
