package mcp

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// effect is what a tool can do, from which a client decides whether to confirm it.
type effect int

const (
	reads effect = 1 << iota
	destroys
	repeatable
	// staysHome marks a tool that reaches no sandbox.
	staysHome
)

type tool struct {
	name, title string
	effect      effect
	description string
}

func (s *server) addTools() {
	add(s, create, tool{"sandbox_create", "Create a sandbox", 0,
		"Start an empty Linux sandbox on the selected account. Fill it with sandbox_sync. " +
			"It may be billed until sandbox_destroy or the end of its lifetime, so reuse one from sandbox_list where you can."})
	add(s, list, tool{"sandbox_list", "List sandboxes", reads | repeatable,
		"Show the selected account, who pays for it, its limits, its sandboxes with their running jobs and previews, and the setup snapshots."})
	add(s, syncFiles, tool{"sandbox_sync", "Sync the checkout", destroys | repeatable,
		"Make the sandbox's ~/project equal the local Git checkout, uncommitted work included. Only changed files travel, so call it after every edit. " +
			"Ignored files and secrets stay at home, and what the sandbox has built is kept. The project's setup command, if it has one, runs after the first sync."})
	add(s, execJob, tool{"sandbox_exec", "Run a command", destroys,
		"Run a shell command in the sandbox as a job, and return its status and the end of its log. It does not sync first. " +
			"If the command exits with another code than 0, the job has failed but the call has succeeded. A job that outlasts the wait carries on: a later result names it when it ends, and sandbox_job reads it."})
	add(s, readJob, tool{"sandbox_job", "Read or cancel a job", destroys | repeatable,
		"Read a job's status and any part of its log, wait for it to end, or cancel it. A wait returns as soon as the job ends, so prefer it to polling."})
	add(s, preview, tool{"sandbox_preview", "Open a port", destroys,
		"Expose a port of the sandbox and wait until it answers, starting its server first if a command is given. Set localProxy to get a link for the user's browser."})
	add(s, artifact, tool{"sandbox_artifact", "Download a file", repeatable,
		"Download what a job produced into a staging folder on the user's machine, verified by its hash. The checkout is not touched: sandbox_apply does that."})
	add(s, apply, tool{"sandbox_apply", "Copy a download into the checkout", destroys | repeatable | staysHome,
		"Write a file from sandbox_artifact into the local checkout, with the user's approval. It refuses a target that has changed since the job's sync."})
	add(s, destroy, tool{"sandbox_destroy", "Destroy a sandbox", destroys | repeatable,
		"Delete a sandbox with its files and jobs, which ends its billing. Call it when the work is done, after downloading what you need."})
}

func (s *server) addSnapshotTool() {
	add(s, snapshot, tool{"sandbox_snapshot", "Save or delete a setup snapshot", destroys,
		"Save a sandbox whose dependencies are installed, so that the project's next sandboxes start from it, or delete such a snapshot. " +
			"Saving pauses the sandbox briefly, or on some providers stops it for good; sandbox_list says which."})
}

// add registers a tool. One whose Value is any returns only text.
func add[Args, Value any](s *server, run func(context.Context, *call, Args) (Value, error), t tool) {
	sdk.AddTool(s.protocol, &sdk.Tool{
		Name: t.name, Title: t.title, Description: t.description, InputSchema: schemaOf[Args](),
		Annotations: &sdk.ToolAnnotations{
			Title:           t.title,
			ReadOnlyHint:    t.effect&reads != 0,
			DestructiveHint: new(t.effect&destroys != 0),
			IdempotentHint:  t.effect&repeatable != 0,
			OpenWorldHint:   new(t.effect&staysHome == 0),
		},
	}, func(ctx context.Context, request *sdk.CallToolRequest, args Args) (*sdk.CallToolResult, Value, error) {
		result, structured := s.handle(ctx, request, func(ctx context.Context, c *call) (any, error) { return run(ctx, c, args) })
		value, _ := structured.(Value)
		return result, value, nil
	})
}

// schemaOf describes a tool's arguments as a closed object. A field's tags may add
// bounds (min, max, above) or choices (enum), and required text may not be empty.
func schemaOf[Args any]() *jsonschema.Schema {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(fmt.Sprintf("the arguments of a tool have no schema: %v", err))
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Args]()) {
		name, _, optional := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		if types := property.Types; len(types) > 0 {
			// Several model providers refuse a list of types, which null would need.
			property.Type, property.Types = types[len(types)-1], nil
		}
		if property.Type == "string" && !optional {
			property.MinLength = new(1)
		}
		for tag, bound := range map[string]**float64{"min": &property.Minimum, "max": &property.Maximum, "above": &property.ExclusiveMinimum} {
			if number, err := strconv.ParseFloat(field.Tag.Get(tag), 64); err == nil {
				*bound = &number
			}
		}
		for choice := range strings.FieldsSeq(field.Tag.Get("enum")) {
			property.Enum = append(property.Enum, choice)
		}
	}
	return schema
}

// InSandbox is the argument that most tools begin with.
type InSandbox struct {
	SandboxID string `json:"sandboxId" jsonschema:"The id from sandbox_create or sandbox_list."`
}
