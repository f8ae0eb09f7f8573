package main

import (
	"encoding/json/jsontext"
	"fmt"
	"path/filepath"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbar/engine"
	"sandbar/model"
)

func init() { groups["mcp"] = measureMCP }

// toolCaller calls a tool with the members of a JSON object.
type toolCaller func(tool, members string, args ...any) *sdk.CallToolResult

// mcpClient starts the built server, with every action allowed by a rule.
func (u *user) mcpClient() toolCaller {
	writeFile(filepath.Join(u.home, ".config/opencode/opencode.json"),
		[]byte(`{"permissions":[{"action":"gitterm.sandbox.*","resource":"*","effect":"allow"}]}`))
	client := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil)
	session := must(client.Connect(u.lab.ctx, &sdk.CommandTransport{Command: u.command("mcp", "--dir", u.dir)}, nil))
	u.lab.later(func() { _ = session.Close() })
	return func(tool, members string, args ...any) *sdk.CallToolResult {
		arguments := jsontext.Value(fmt.Sprintf("{"+members+"}", args...))
		result := must(session.CallTool(u.lab.ctx, &sdk.CallToolParams{Name: "sandbox_" + tool, Arguments: arguments}))
		if result.IsError {
			check(fmt.Errorf("sandbox_%s: %s", tool, result.Content[0].(*sdk.TextContent).Text))
		}
		return result
	}
}

func measureMCP(l *lab) {
	measureTools(l)

	wire := &link{lab: l}
	r := l.remote(l.standardTree(), "e2b", wire)
	url, _ := l.rsyncDaemon(wire)
	call := r.mcpClient()
	sync, mirror := func() { call("sync", `"sandboxId":%q`, r.ref.ID) }, l.rsyncing(r.tree, url+"tree", "-z")
	sync()
	mirror()
	times := race(l.runs, r.edit, sync, mirror)
	compare("One-file `sandbox_sync` over the link", times[0], "`rsync -az`", times[1], 0.25)
}

// measureTools uses local sandboxes, where no network hides what the server adds.
func measureTools(l *lab) {
	u := l.user(l.freshTree(500))
	writeFile(filepath.Join(u.home, ".config/sandbar/config.jsonc"), []byte(`{"snapshots":true,"limits":{"maxSandboxes":1000}}`))
	call, ctx := u.mcpClient(), l.ctx
	eng, ref := u.create()
	in := fmt.Sprintf(`"sandboxId":%q`, ref.ID)
	row := func(tool string, prepare, ours, direct func()) {
		times := race(l.runs, prepare, ours, direct)
		allowed := max(times[1]/10, 10*time.Millisecond)
		printRow("`sandbox_"+tool+"`", words(times[0]), "its engine call: "+words(times[1]), fmt.Sprintf("%.2f×", float64(times[0])/float64(times[1])),
			verdict("at most 10% or 10 ms more", times[0]-times[1] <= allowed))
	}
	checked := func(get func() (model.JobView, error)) func() {
		return func() {
			_, _, err := eng.WithStaleness(ctx, get)
			check(err)
		}
	}

	row("list", nil, func() { call("list", "") }, func() { must(eng.Inventory(ctx)) })
	l.run("", "cp", l.program("sandbar/bench/programs/site"), filepath.Join(u.dir, "site"))
	u.syncing(eng, ref)()
	row("sync", u.edit, func() { call("sync", "%s", in) }, u.syncing(eng, ref))

	exec := func() (model.JobView, error) {
		return eng.Exec(ctx, ref, engine.ExecOptions{Command: "echo made | tee /tmp/made"})
	}
	row("exec", nil, func() { call("exec", `%s,"command":"echo made | tee /tmp/made"`, in) }, checked(exec))
	job := must(exec()).Job.ID
	read := func() (model.JobView, error) { return eng.ReadJob(ctx, ref, job, engine.ReadOptions{}) }
	row("job", nil, func() { call("job", `%s,"jobId":%q`, in, job) }, checked(read))
	times := race(l.runs, nil, checked(read), func() { must(read()) })
	compare("That engine call, which checks for stale files", times[0], "the read alone", times[1], noTarget)

	fetch := func() []model.Artifact {
		return must(eng.FetchArtifacts(ctx, ref, engine.ArtifactOptions{JobID: job, Path: "/tmp/made"}))
	}
	row("artifact", nil, func() { call("artifact", `%s,"jobId":%q,"path":"/tmp/made"`, in, job) }, func() { fetch() })
	staged := fetch()[0].LocalPath
	row("apply", nil, func() { call("apply", `%s,"artifactPath":%q,"target":"made"`, in, staged) }, func() { must(eng.ApplyArtifact(ctx, ref, staged, "made")) })

	open := func() {
		must(eng.Preview(ctx, ref, engine.PreviewOptions{Port: 3000, Command: "./site 127.0.0.1:3000"}))
	}
	open()
	row("preview", nil, func() { call("preview", `%s,"port":3000,"command":"./site 127.0.0.1:3000"`, in) }, open)

	var spare model.Ref
	makeSpare := func() { spare = must(eng.Create(ctx, engine.CreateOptions{})).Ref }
	row("destroy", makeSpare, func() { call("destroy", `"sandboxId":%q`, spare.ID) }, func() { must(eng.Destroy(ctx, spare)) })
	// A session may create only so many, so each round has a server of its own.
	fresh := func() {
		call = u.mcpClient()
		call("list", "")
	}
	row("create", fresh, func() { call("create", "") }, makeSpare)
	row("snapshot", nil, func() { call("snapshot", `"action":"save","label":"bench","sandboxId":%q`, spare.ID) },
		func() { must(eng.SaveSnapshot(ctx, spare, engine.SnapshotOptions{Label: "bench"})) })
}
