package remote

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"sandbar/providers"
)

var (
	//go:embed spool.sh
	spoolScript string
	//go:embed poll.sh
	pollScript string
)

const (
	// longestPoll is well inside the minute for which a poll renews the lease.
	longestPoll = 25 * time.Second
	// pollSlack is the part of a call that is kept for starting and answering.
	pollSlack   = 5 * time.Second
	largestPoll = 4 << 20
	// timedOutCode is what timeout(1) exits with, and poll.sh for a lapsed lease.
	timedOutCode  = 124
	maxLostPolls  = 3
	lostPollPause = 200 * time.Millisecond
)

// runSpooled detaches the script and long-polls its output. The first poll rides
// on the start, so a quick script still takes one request. Both can be repeated.
// Between polls a live script is streamed, for as long as that works.
func (b Box) runSpooled(ctx context.Context, script Script) error {
	dir := b.newScratch()
	seconds := strconv.Itoa(int(math.Ceil(script.Timeout.Seconds())))
	start := Call(spoolScript, dir, seconds, script.Text)
	frames := &frameReader{stdout: script.Stdout}
	streams, begun := script.Live, time.Now()
	for lost := 0; !frames.ended; {
		cmd := b.poll(dir, frames.received, script.Live)
		// The sandbox may have been paused since the script began.
		b.Passive = b.Passive || start == ""
		if cmd.Passive = lost > 0; start != "" {
			cmd.Script, cmd.Env = start+cmd.Script, script.Secrets
		}
		err := b.callFramed(ctx, cmd, frames)
		if err == nil && !frames.ended && streams && b.canStream(time.Since(begun)) {
			streams = b.stream(ctx, dir, frames)
			err = cmp.Or(frames.err, ctx.Err())
		}
		if err == nil || frames.ended && frames.err == nil {
			start, lost = "", 0
			continue
		}
		lost++
		if lost <= maxLostPolls && (errors.Is(err, providers.ErrUnavailable) || errors.Is(err, providers.ErrTimeout)) {
			err = providers.Sleep(ctx, time.Duration(lost)*lostPollPause)
		}
		if err != nil {
			if ctx.Err() != nil || frames.err != nil {
				b.tidy(ctx, Call(`[ -e "$1/exit" ] || kill "$(cat "$1/pid")"`, dir))
			}
			return err
		}
	}
	switch {
	case frames.code == timedOutCode && script.Timeout == 0:
		return providers.Errorf(providers.ErrUnavailable, "the sandbox went unasked for too long and ended the script")
	case frames.code == timedOutCode:
		return fmt.Errorf("%w after %s", providers.ErrTimeout, script.Timeout)
	}
	return frames.result()
}

func (b Box) poll(dir string, offset int64, live bool) providers.Command {
	timeout := within(b.Client.Capabilities.MaxCall, longestPoll)
	wait := max(timeout-pollSlack, timeout/2)
	size := b.outputPerCall()
	enough := size
	if live {
		enough = 1
	}
	return providers.Command{
		Script: Call(pollScript, dir, strconv.FormatInt(offset, 10), strconv.Itoa(size),
			strconv.Itoa(int(wait.Seconds())), strconv.Itoa(enough)),
		Timeout: timeout,
	}
}

// outputPerCall is how many bytes fit in one reply once they are framed.
func (b Box) outputPerCall() int {
	return (within(b.Client.Capabilities.MaxOutput, 2*largestPoll) - 2*tailBytes) / 10 * 7
}

// within returns want, or a provider's limit if it has a lower one.
func within[N int | time.Duration](limit, want N) N {
	if limit == 0 {
		return want
	}
	return min(limit, want)
}
