package mcp

import (
	"context"
	"fmt"

	"sandbar/engine"
)

type previewArgs struct {
	InSandbox
	Port       int    `json:"port" min:"1" max:"65535" jsonschema:"The port that the server listens on, inside the sandbox."`
	Command    string `json:"command,omitempty" jsonschema:"Starts the server as a job that lasts as long as the sandbox, unless the port answers already."`
	Cwd        string `json:"cwd,omitempty" jsonschema:"The command's folder: absolute, or relative to ~/project, the default."`
	LocalProxy bool   `json:"localProxy,omitempty" jsonschema:"Also return a link that opens a private preview in the user's browser. Needs approval."`
	Public     bool   `json:"public,omitempty" jsonschema:"Ask for an address that anyone can open. Needs approval, and not every provider can."`
}

type previewed struct {
	URL    string  `json:"url"`
	Ready  bool    `json:"ready"`
	Public bool    `json:"public"`
	JobID  *string `json:"jobId"`
	Remarks
}

func preview(ctx context.Context, c *call, args previewArgs) (*previewed, error) {
	row, err := c.sandbox(ctx, args.SandboxID)
	if err != nil {
		return nil, err
	}
	result, err := c.eng.Preview(ctx, row.Ref, engine.PreviewOptions{Port: args.Port, Command: args.Command, Cwd: args.Cwd, Public: args.Public, Wait: c.usualWait()})
	if err != nil {
		return nil, err
	}
	c.say("Port %d of %s: %s. Ready: %t. Public: %t.", result.Port, row.ID, result.URL, result.Ready, result.Public)
	if result.JobID != "" {
		c.say("Its server is the job %s.", result.JobID)
	}
	if status := result.UnauthenticatedStatus; status != nil {
		c.say("A request without credentials gets HTTP status %d.", *status)
	}
	if result.Advice != "" {
		c.note("%s", result.Advice)
	}
	if result.NeedsProxy {
		c.note("a browser cannot open that address itself: the user needs the link that localProxy gives, the panel, or `sandbar preview %s %d --open`", row.ID, result.Port)
	}
	if args.LocalProxy && !result.Public {
		link, err := c.eng.ServePreview(ctx, row.Ref, args.Port)
		if err != nil {
			return nil, fmt.Errorf("the port is open, but has no link for a browser: %w", err)
		}
		c.say("This link lets one browser in, for as long as this session lasts: %s", link.URL)
	}
	return &previewed{URL: result.URL, Ready: result.Ready, Public: result.Public, JobID: nullable(result.JobID)}, nil
}
