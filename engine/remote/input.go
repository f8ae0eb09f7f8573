package remote

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sandbar/model"
	"sandbar/providers"
)

//go:embed feed.sh
var feedScript string

const (
	// largestScript stays under the 128 KiB that Linux allows one argument.
	largestScript = 120 << 10
	// Parts start small, so that the script has work early, and grow with the
	// upload, so that a large one takes few requests.
	smallestPart, largestPart = 512 << 10, 2 << 20
	// arrivalLimit is how long a part may take to show once its provider has confirmed it.
	arrivalLimit = 5 * time.Second
)

// runWithInput streams the input, or else puts it in the script, or else uploads
// it in parts while the script consumes them.
func (b Box) runWithInput(ctx context.Context, script Script) error {
	if script.Input == nil || b.Client.Capabilities.StreamsInput && b.direct(script) {
		return b.execute(ctx, script)
	}
	room := b.inlineRoom(script.Text)
	input := bufio.NewReaderSize(script.Input, room+1)
	script.Input = nil
	head, err := input.Peek(room + 1)
	if errors.Is(err, io.EOF) {
		script.Text = piped("printf %s "+model.Quote(base64.StdEncoding.EncodeToString(head))+" | base64 -d", script.Text)
		return b.execute(ctx, script)
	} else if err != nil {
		return err
	}

	dir := b.newScratch() + ".parts"
	// A script that ends before its input does must not wait for the feeder.
	script.Text = piped(Call(feedScript, dir), "(\n"+script.Text+"\n)\ncode=$?\n"+
		Call(`[ ! -e "$1/short" ] || code=$2; [ ! -d "$1" ] || touch "$1/closed" 2>/dev/null; exit "$code"`, dir, strconv.Itoa(shortCode)))
	// A repeated request would wait for parts that the first has taken.
	script.Text = Call(`mkdir -p "$1" && mkdir "$1/claimed" || { [ ! -d "$1/claimed" ] || exit "$2"; exit 1; }; set --`+"\n",
		dir, strconv.Itoa(repeatedCode)) + script.Text
	ctx, cancel := context.WithCancelCause(ctx)
	closeInput := sync.OnceFunc(func() { b.tidy(ctx, Call(`touch "$1/closed"`, dir)) })
	uploaded := make(chan struct{})
	go func() {
		defer close(uploaded)
		if err := b.uploadParts(ctx, dir, input); err != nil {
			cancel(fmt.Errorf("upload: %w", err))
		} else if providers.Sleep(ctx, arrivalLimit) == nil {
			// A proxy can confirm a part that it never passed on.
			closeInput()
		}
	}()
	if err = b.execute(ctx, script); err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
		closeInput()
	}
	cancel(nil)
	<-uploaded
	return err
}

func piped(from, to string) string {
	return "(\n" + from + "\n) | (\n" + to + "\n)"
}

// inlineRoom is how much input fits in one request beside the script, its
// quoting and what is wrapped around it.
func (b Box) inlineRoom(text string) int {
	taken := len(model.Quote(text)) + len(spoolScript) + len(pollScript) + 1024
	return max(0, within(b.Client.Capabilities.MaxScript, largestScript)-taken) / 4 * 3
}

func (b Box) uploadParts(ctx context.Context, dir string, input *bufio.Reader) error {
	limit := within(b.Client.Capabilities.MaxWrite, largestPart)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	if limit < smallestPart {
		group.SetLimit(16)
	}
	var readErr error
	for index, sent, last := 0, 0, false; !last && ctx.Err() == nil; index++ {
		part := make([]byte, min(limit, max(smallestPart, sent/32)))
		n, err := io.ReadFull(input, part)
		if err == nil {
			_, err = input.Peek(1)
		}
		last = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			readErr = err
			break
		}
		sent += n
		name := fmt.Sprintf("%s/%d.%d.more", dir, index, n)
		if last {
			name = fmt.Sprintf("%s/%d.%d.last", dir, index, n)
		}
		group.Go(func() error { return b.writeFile(ctx, name, part[:n]) })
	}
	return errors.Join(readErr, group.Wait())
}

func (b Box) writeFile(ctx context.Context, path string, content []byte) error {
	return b.recovering(ctx, func() error { return b.Client.WriteFile(ctx, b.ID, path, content) })
}
