package emulate

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// enter makes a call into the sandbox. It fails with ErrNotRunning when the
// sandbox is not running, or stops running meanwhile.
func enter[T, R any](ctx context.Context, b *Box[T], call func(ctx context.Context, localID string) (R, error)) (R, error) {
	b.mu.Lock()
	state, localID, awake := b.state, b.localID, b.awake
	b.mu.Unlock()
	var none R
	if state != model.Running {
		return none, providers.ErrNotRunning
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(awake, cancel)()
	result, err := call(ctx, localID)
	if awake.Err() != nil {
		return none, providers.ErrNotRunning
	}
	return result, err
}

// Run is Provider.Run, except that Stdout and Stderr may be nil. To let a command
// outlive its request, pass context.WithoutCancel.
func (b *Box[T]) Run(ctx context.Context, cmd providers.Command) (int, error) {
	if cmd.Stdout == nil {
		cmd.Stdout = io.Discard
	}
	if cmd.Stderr == nil {
		cmd.Stderr = io.Discard
	}
	return enter(ctx, b, func(ctx context.Context, id string) (int, error) { return b.fleet.local.Run(ctx, id, cmd) })
}

// Terminal is TerminalOpener.Terminal.
func (b *Box[T]) Terminal(ctx context.Context, session providers.Terminal) (int, error) {
	return enter(ctx, b, func(ctx context.Context, id string) (int, error) { return b.fleet.local.Terminal(ctx, id, session) })
}

// WriteFile is Provider.WriteFile.
func (b *Box[T]) WriteFile(ctx context.Context, path string, content []byte) error {
	_, err := enter(ctx, b, func(ctx context.Context, id string) (struct{}, error) {
		return struct{}{}, b.fleet.local.WriteFile(ctx, id, path, content)
	})
	return err
}

// ReadFile returns a whole file, or ErrNoFile.
func (b *Box[T]) ReadFile(ctx context.Context, path string) ([]byte, error) {
	var content bytes.Buffer
	err := b.CopyFile(ctx, path, &content)
	return content.Bytes(), err
}

// CopyFile is Provider.ReadFile. It writes nothing before failing with ErrNoFile.
func (b *Box[T]) CopyFile(ctx context.Context, path string, w io.Writer) error {
	_, err := enter(ctx, b, func(ctx context.Context, id string) (struct{}, error) {
		return struct{}{}, b.fleet.local.ReadFile(ctx, id, path, w)
	})
	return err
}

// ServeFile streams a file as the reply. An error means that nothing was sent; a
// failure after the first byte cuts the connection.
func (b *Box[T]) ServeFile(w http.ResponseWriter, r *http.Request, path string) error {
	begun := false
	err := b.CopyFile(r.Context(), path, WriterFunc(func(p []byte) (int, error) {
		begun = true
		return w.Write(p)
	}))
	if err != nil && begun {
		panic(http.ErrAbortHandler)
	}
	return err
}

// Usage is Meter.Usage.
func (b *Box[T]) Usage(ctx context.Context) (providers.Usage, error) {
	return enter(ctx, b, b.fleet.local.Usage)
}

// Dial connects to a port inside the sandbox.
func (b *Box[T]) Dial(ctx context.Context, port int) (net.Conn, error) {
	endpoint, err := enter(ctx, b, func(ctx context.Context, id string) (providers.Endpoint, error) {
		return b.fleet.local.Port(ctx, id, port, providers.Private)
	})
	if err != nil {
		return nil, err
	}
	return endpoint.Dial(ctx)
}

// Proxy hands a request, WebSocket upgrades included, to a port inside the
// sandbox, unbuffered and with its Host unchanged. It answers 502 when nothing listens.
func (b *Box[T]) Proxy(w http.ResponseWriter, r *http.Request, port int) {
	wire.Forwarder{
		Address: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "http", "sandbox"
			p.SetXForwarded()
		},
		Transport: &http.Transport{
			DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return b.Dial(ctx, port) },
			DisableKeepAlives:  true,
			DisableCompression: true,
		},
	}.ServeHTTP(w, r)
}

// Exec returns the script that runs a program with its arguments, in dir unless that is "".
func Exec(dir string, argv ...string) string {
	var script strings.Builder
	if dir != "" {
		script.WriteString("cd " + model.Quote(dir) + " && ")
	}
	script.WriteString("exec")
	for _, word := range argv {
		script.WriteString(" " + model.Quote(word))
	}
	return script.String()
}

// Program is Exec as a command, for arguments of any size that the kernel takes:
// they travel in variables, since quoting could make the script too long.
func Program(dir string, argv []string, env ...map[string]string) providers.Command {
	cmd := providers.Command{Env: Variables(env...)}
	var words, names string
	for i, argument := range argv {
		name := "EMULATED_ARGUMENT_" + strconv.Itoa(i)
		cmd.Env = append(cmd.Env, model.Variable{Name: name, Value: model.Secret(argument)})
		words, names = words+` "$`+name+`"`, names+" "+name
	}
	cmd.Script = "set --" + words + "; unset" + names + "; " + Exec(dir) + ` "$@"`
	return cmd
}

// Variables converts environment variables as they are on the wire. Later maps win.
func Variables(layers ...map[string]string) []model.Variable {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	var variables []model.Variable
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		variables = append(variables, model.Variable{Name: name, Value: model.Secret(merged[name])})
	}
	return variables
}
