package mcp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbar/engine"
	"sandbar/engine/remote"
)

// Remarks is part of every structured value, since some clients show a model the
// value in place of the text.
type Remarks struct {
	Notes []string `json:"notes,omitempty" jsonschema:"Warnings, and jobs that have ended since the last result."`
}

func (r *Remarks) set(notes []string) { r.Notes = notes }

// result words a call that has ended. One that the client no longer waits for keeps
// its news for the next.
func (c *call) result(heard bool) (*sdk.CallToolResult, any) {
	notes := c.server.news(c, heard)
	if c.err != nil {
		return failure(c.err, slices.Concat(c.text, labelled(notes))), nil
	}
	if value, ok := c.value.(interface{ set([]string) }); ok {
		value.set(notes)
	}
	return textResult(slices.Concat(c.text, labelled(notes))), c.value
}

func (s *server) news(c *call, heard bool) []string {
	var ended []engine.EndedJob
	if c.eng != nil {
		ended = c.eng.EndedJobs(&s.jobs)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, job := range ended {
		s.owed = append(s.owed, fmt.Sprintf("the job %s (%.80q) in %s has ended: %s. Read it with sandbox_job",
			job.ID, job.Command, job.Sandbox.ID, job.State().Outcome()))
	}
	if !heard {
		if c.ifUnheard != "" {
			s.owed = append(s.owed, c.ifUnheard)
		}
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	notes := slices.Concat(c.notes, s.owed)
	s.owed = nil
	for i, note := range notes {
		notes[i] = line(note)
	}
	return notes
}

func labelled(notes []string) []string {
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = "Note: " + note
	}
	return lines
}

// failure frames the part of an error that a sandbox may have written: all that a
// script printed, and any quotation after the first line.
func failure(err error, more []string) *sdk.CallToolResult {
	described := engine.Describe(err)
	message, quoted, _ := strings.Cut(described.Message, "\n")
	if _, ok := errors.AsType[*remote.ExitError](err); ok {
		message, quoted = "a step failed inside the sandbox", described.Message
	}
	lines := []string{line(described.Code + ": " + message)}
	if quoted != "" {
		lines = append(lines, frame(quoted))
	}
	result := textResult(append(lines, more...))
	result.IsError = true
	return result
}

func textResult(lines []string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: strings.Join(lines, "\n")}}}
}

// nullable is nil for no text.
func nullable[Text ~string](text Text) *string {
	if text == "" {
		return nil
	}
	return new(string(text))
}
