package jobs

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"sandbar/model"
	"sandbar/providers"
)

const (
	maxLine    = 256
	maxClosing = 4 << 10
)

// State is how a job stands.
type State struct {
	model.JobState
	// Missing means that the job has not been started. Only ID is then set.
	Missing bool `json:"-"`
	// Blocked are the sandbox's words for the connections it refused meanwhile.
	Blocked []string `json:"blocked,omitempty"`
}

func malformed() error {
	return providers.Errorf(providers.ErrUnavailable, "the sandbox's reply about the job is malformed or cut short")
}

// parseState reads a line that the scripts' report function printed.
func parseState(id, line string) (State, error) {
	fields := strings.Fields(line)
	state := State{ID: id}
	if state.Missing = slices.Equal(fields, []string{id, "missing"}); state.Missing {
		return state, nil
	}
	if len(fields) != 9 || fields[0] != id {
		return State{}, malformed()
	}
	running, cancelled, timedOut := fields[2] == "1", fields[4] == "1", fields[5] == "1"
	size, err := strconv.ParseInt(fields[6], 10, 64)
	if err != nil || size < 0 {
		return State{}, malformed()
	}
	state.ProcessAlive, state.LogBytes = fields[3] == "1", size
	state.StartedAt = model.At(model.ParseTime(fields[7]).Time)

	code, err := strconv.Atoi(fields[1])
	switch {
	case err != nil && running:
		state.Status = model.JobRunning
	case err != nil || code < 0 || code > 255:
		state.Status = model.JobLost
	default:
		state.Status, state.ExitCode = ending(code, cancelled, timedOut), &code
		state.FinishedAt = model.At(model.ParseTime(fields[8]).Time)
	}
	return state, nil
}

func ending(code int, cancelled, timedOut bool) model.JobStatus {
	switch {
	case cancelled:
		return model.JobCancelled
	case timedOut:
		return model.JobTimedOut
	case code == 0:
		return model.JobSucceeded
	}
	return model.JobFailed
}

// reply takes apart what follow.sh and read.sh print: a state, an offset, the log
// from there, a mark that no log holds, and a closing state.
type reply struct {
	id   string
	mark []byte
	sink Sink

	opened, closed bool
	offset         int64
	// held is the opening so far, or a possible start of the mark, or the closing.
	held []byte
	err  error
}

func newReply(id, nonce string, sink Sink) *reply {
	return &reply{id: id, mark: []byte("\xff\x1e" + nonce), sink: sink}
}

func (r *reply) Write(p []byte) (int, error) {
	if r.err == nil {
		r.err = r.take(p)
	}
	if r.err != nil {
		return 0, r.err
	}
	return len(p), nil
}

func (r *reply) take(data []byte) (err error) {
	if len(r.held) > 0 {
		data = append(r.held, data...)
	}
	if !r.opened {
		data, err = r.takeOpening(data)
	}
	if err == nil && r.opened && !r.closed {
		data, err = r.takeLog(data)
	}
	if err == nil && len(data) > maxClosing {
		err = malformed()
	}
	r.held = bytes.Clone(data)
	return err
}

func (r *reply) takeOpening(data []byte) (rest []byte, err error) {
	lines := bytes.SplitN(data, []byte("\n"), 3)
	if len(lines) < 3 {
		return data, nil
	}
	state, err := parseState(r.id, string(lines[0]))
	if err != nil {
		return nil, err
	}
	if r.offset, err = strconv.ParseInt(string(lines[1]), 10, 62); err != nil || r.offset < 0 {
		return nil, malformed()
	}
	if r.opened = true; r.sink.Opened != nil {
		r.sink.Opened(state)
	}
	return lines[2], nil
}

func (r *reply) takeLog(data []byte) (rest []byte, err error) {
	var log []byte
	if log, rest, r.closed = bytes.Cut(data, r.mark); !r.closed {
		if at := bytes.LastIndexByte(data, r.mark[0]); at >= 0 && bytes.HasPrefix(r.mark, data[at:]) {
			log, rest = data[:at], data[at:]
		}
	}
	if len(log) > 0 {
		_, err = r.sink.Log.WriteAt(log, r.offset)
		r.offset += int64(len(log))
	}
	return rest, err
}

func (r *reply) closingState() (State, error) {
	line, blocked, whole := strings.Cut(string(r.held), "\n")
	if !r.closed || !whole {
		return State{}, malformed()
	}
	state, err := parseState(r.id, line)
	for refusal := range strings.Lines(blocked) {
		if refusal, whole := strings.CutSuffix(refusal, "\n"); whole && !slices.Contains(state.Blocked, model.Printable(refusal)) {
			state.Blocked = append(state.Blocked, model.Printable(refusal))
		}
	}
	return state, err
}
