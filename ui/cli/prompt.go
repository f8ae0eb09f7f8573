package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"sandbar/engine/approval"
	"sandbar/model"
)

// canPrompt reports whether a person is there to answer.
func (a *app) canPrompt() bool { return !a.json && isTerminal(a.Stdin) && isTerminal(a.Stderr) }

// ask is the command line's approval.Asker.
func (a *app) ask(ctx context.Context, request approval.Request) (approval.Decision, error) {
	switch {
	case request.Irreversible && !a.canPrompt():
		return approval.Deny, approval.Unanswered(request, "--yes does not answer that: pass --discard, or run it in a terminal.\n  "+strings.Join(request.Lines(), "\n  "))
	case a.yes && !request.Irreversible:
		if request.Action == approval.Discard {
			a.notice("%s Yes, by --yes.\n  %s", request.Question, strings.Join(request.Lines(), "\n  "))
		}
		return approval.Once, nil
	case !a.canPrompt():
		return approval.Deny, approval.Unanswered(request, "Pass --yes, or run it in a terminal.")
	}
	return a.decide(ctx, request)
}

// decide shows a request and reads the answer, which defaults to no.
func (a *app) decide(ctx context.Context, request approval.Request) (approval.Decision, error) {
	a.progress.clear()
	for _, line := range request.Lines() {
		fmt.Fprintln(a.Stderr, "  "+model.Printable(line))
	}
	choices := " [y/N]"
	if len(request.Always) > 0 {
		choices = " [y]es, [a]lways for this project, [N]o:"
	}
	answer, err := a.prompt(ctx, request.Question+choices)
	switch answer = strings.ToLower(answer); {
	case answer == "y" || answer == "yes":
		return approval.Once, err
	case (answer == "a" || answer == "always") && len(request.Always) > 0:
		return approval.Always, err
	}
	return approval.Deny, err
}

// prompt reads one trimmed line from the terminal. The end of input is an empty one.
func (a *app) prompt(ctx context.Context, question string) (string, error) {
	a.progress.clear()
	fmt.Fprint(a.Stderr, model.Printable(question)+" ")
	answered := make(chan string, 1)
	go func() {
		// A terminal hands over one line at a time, so nothing is read ahead.
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n')
		answered <- strings.TrimSpace(line)
	}()
	select {
	case answer := <-answered:
		return answer, nil
	case <-ctx.Done():
		fmt.Fprintln(a.Stderr)
		return "", context.Cause(ctx)
	}
}
