package jobs

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"sandbar/engine/remote"
	"sandbar/model"
)

// Spec is everything that a job is started with.
type Spec struct {
	Command string
	// Cwd is absolute.
	Cwd string
	// Timeout is zero for a job that may run until its sandbox ends.
	Timeout time.Duration
	Env     Environment
}

// largestInline is the largest file that travels in the request that starts a job.
const largestInline = 3 << 10

// starter returns the script that starts a job.
func (f Folder) starter(ctx context.Context, spec Spec) (remote.Script, error) {
	exports, secrets := spec.Env.split()
	seconds := strconv.FormatFloat(spec.Timeout.Seconds(), 'f', -1, 64)
	args := []string{seconds, spec.Cwd, f.Box.Client.Capabilities.BlockedLog, "runner.sh", literalFormat(script("common.sh") + script("runner.sh"))}
	if len(spec.Env.Redactions()) > 0 {
		args = append(args, "redact.pl", literalFormat(script("redact.pl")))
	}
	for _, file := range [][2]string{{"command.sh", spec.Command}, {"env.sh", exports}} {
		if name, content := file[0], file[1]; len(content) <= largestInline {
			args = append(args, name, octalFormat(content))
		} else if err := f.upload(ctx, name, content); err != nil {
			return remote.Script{}, err
		}
	}
	return remote.Script{Text: remote.Call(script("start.sh"), args...), Secrets: secrets}, nil
}

func (f Folder) upload(ctx context.Context, name, content string) error {
	const text = `mkdir -p -m 700 "$1" && cat 1<>"$1/$2" && [ "$(stat -c %s "$1/$2")" = "$3" ]`
	return f.Box.Run(ctx, remote.Script{
		Text:    remote.Call(text, path.Join(root(f.Box), f.ID), name, strconv.Itoa(len(content))),
		Input:   strings.NewReader(content),
		Timeout: callLimit,
	})
}

// literalFormat is the format with which printf prints text.
func literalFormat(text string) string {
	return strings.NewReplacer(`\`, `\\`, `%`, `%%`, `'`, `\047`).Replace(text)
}

// octalFormat is a literalFormat that shows nothing of the text. The script is on
// its follower's command line, where a job's "pgrep -f" must not find its own words.
func octalFormat(text string) string {
	var format []byte
	for _, b := range []byte(text) {
		format = fmt.Appendf(format, `\%03o`, b)
	}
	return string(format)
}

// split returns the text of env.sh and the secrets to send beside it. Secrets
// travel under names of our own, so that one called PATH or IFS reaches only the
// command, and env.sh holds no value of theirs.
func (e Environment) split() (exports string, secrets []model.Variable) {
	var text strings.Builder
	for i, v := range e {
		if !v.Secret {
			fmt.Fprintf(&text, "export %s=%s\n", v.Name, model.Quote(v.Value.Reveal()))
			continue
		}
		carrier := "SANDBAR_" + strconv.Itoa(i)
		secrets = append(secrets, model.Variable{Name: carrier, Value: v.Value})
		fmt.Fprintf(&text, "export %s=\"$%s\"; unset %[2]s\n", v.Name, carrier)
	}
	if redactions := e.Redactions(); len(redactions) > 0 {
		secrets = append(secrets, model.Variable{Name: "SANDBAR_REDACT", Value: model.Secret(strings.Join(redactions, "\n"))})
	}
	return text.String(), secrets
}
