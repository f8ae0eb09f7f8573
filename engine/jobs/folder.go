// Package jobs runs commands in a sandbox, in the job folders that sandbar shares
// with Gitterm. Every call is one script, and is safe to repeat.
package jobs

import (
	"context"
	"embed"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"sandbar/engine/remote"
	"sandbar/model"
)

//go:embed *.sh redact.pl
var scripts embed.FS

// script returns an embedded file without its comments and indentation, which
// would travel with every request.
func script(name string) string {
	text, _ := scripts.ReadFile(name)
	var code strings.Builder
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimLeft(line, "\t"); line != "\n" && !strings.HasPrefix(line, "#") {
			code.WriteString(line)
		}
	}
	return code.String()
}

const (
	callLimit = time.Minute
	// MaxRead bounds one Range.
	MaxRead = 1 << 20
	// largestGap is how much a read fetches unasked, to keep the local copy whole.
	largestGap = 1 << 20
)

var idShape = model.Pattern(`^job_[0-9a-f]{20}$`)

// ValidID reports whether id has the shape of a job's, and so is safe in a path.
func ValidID(id string) bool { return idShape().MatchString(id) }

// Folder is one job in a sandbox. Its ID must be valid.
type Folder struct {
	Box remote.Box
	ID  string
}

func root(box remote.Box) string { return path.Join(box.Home(), ".gitterm", "jobs") }

func (f Folder) preamble() string {
	return "dir=" + model.Quote(path.Join(root(f.Box), f.ID)) + "\n" + script("common.sh")
}

// Sink receives a log.
type Sink struct {
	// Opened, when set, is told how the job stood before any of the log is written.
	Opened func(State)
	// Log receives the bytes in order, at their offsets.
	Log io.WriterAt
}

// Start starts the job, unless it has been started.
func (f Folder) Start(ctx context.Context, spec Spec) (State, error) {
	start, err := f.starter(ctx, spec)
	if err != nil {
		return State{}, err
	}
	start.Text, start.Timeout = f.preamble()+start.Text+"report\n", callLimit
	output, err := f.Box.Output(ctx, start, maxLine)
	if err != nil {
		return State{}, err
	}
	return parseState(f.ID, string(output))
}

// Follow passes the log from an offset to the sink until the job ends. With a
// spec it first starts the job, as Start does, in the same request.
func (f Folder) Follow(ctx context.Context, spec *Spec, offset int64, sink Sink) (State, error) {
	var first remote.Script
	if spec != nil {
		var err error
		if first, err = f.starter(ctx, *spec); err != nil {
			return State{}, err
		}
	}
	first.Live = true
	return f.exchange(ctx, first, "follow.sh", sink, offset)
}

// Range is a part of a log.
type Range struct {
	// Offset is negative for the end of the log.
	Offset int64
	Limit  int
}

// Within returns where the range begins and ends in a log of that size.
func (r Range) Within(size int64) (from, to int64) {
	from = min(r.Offset, size)
	if from < 0 {
		from = max(0, size-int64(r.Limit))
	}
	return from, min(size, from+int64(r.Limit))
}

// Read passes to the sink what it lacks of a range, given that it has the first
// bytes of the log, and a little more if that leaves it no gap.
func (f Folder) Read(ctx context.Context, part Range, have int64, sink Sink) (State, error) {
	return f.read(ctx, "", part, have, sink)
}

// Cancel ends the job's process group, and then reads as Read does. A job that has
// not started yet never will.
func (f Folder) Cancel(ctx context.Context, part Range, have int64, sink Sink) (State, error) {
	return f.read(ctx, script("bury.sh")+script("cancel.sh"), part, have, sink)
}

// Bury sees to it that a job that has not started yet never will.
func (f Folder) Bury(ctx context.Context) error {
	return f.Box.Run(ctx, remote.Script{Text: f.preamble() + script("bury.sh"), Timeout: callLimit})
}

func (f Folder) read(ctx context.Context, first string, part Range, have int64, sink Sink) (State, error) {
	sink.Log = &boundedLog{log: sink.Log, left: int64(part.Limit) + largestGap}
	return f.exchange(ctx, remote.Script{Text: first, Timeout: callLimit}, "read.sh", sink,
		min(part.Offset, 1<<60), int64(part.Limit), have, largestGap)
}

// exchange runs first, and then a script that answers with a reply.
func (f Folder) exchange(ctx context.Context, first remote.Script, name string, sink Sink, numbers ...int64) (State, error) {
	args := []string{model.RandomHex(16)}
	for _, number := range numbers {
		args = append(args, strconv.FormatInt(number, 10))
	}
	answer := newReply(f.ID, args[0], sink)
	first.Text, first.Stdout = f.preamble()+first.Text+remote.Call(script(name), args...), answer
	err := f.Box.Run(ctx, first)
	if answer.err != nil {
		return State{}, answer.err
	} else if err != nil {
		return State{}, err
	}
	return answer.closingState()
}

// States says how several jobs stand, in one request.
func States(ctx context.Context, box remote.Box, ids []string) ([]State, error) {
	text := script("common.sh") + `for id; do dir=` + model.Quote(root(box)) + `/$id; report; done`
	output, err := box.Output(ctx, remote.Script{Text: remote.Call(text, ids...), Timeout: callLimit}, len(ids)*maxLine)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if len(lines) != len(ids) {
		return nil, malformed()
	}
	states := make([]State, len(ids))
	for i, id := range ids {
		if states[i], err = parseState(id, lines[i]); err != nil {
			return nil, err
		}
	}
	return states, nil
}

type boundedLog struct {
	log  io.WriterAt
	left int64
}

func (b *boundedLog) WriteAt(p []byte, offset int64) (int, error) {
	if b.left -= int64(len(p)); b.left < 0 {
		return 0, fmt.Errorf("%w: it holds more than was asked for", malformed())
	}
	return b.log.WriteAt(p, offset)
}
