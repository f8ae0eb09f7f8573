package dashboard

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// filesPane lists what changed in a sandbox, then its downloaded artifacts, above
// the diff of the selected change.
type filesPane struct {
	*paneBase
	changes       []model.Incoming
	asked, loaded bool
	err           error
	cursor        widget.Cursor
	listed        int
	marks         map[string]bool

	diffOf string
	diff   []string
	scroll widget.Scroll
}

func newFilesPane(base *paneBase) pane { return &filesPane{paneBase: base, marks: map[string]bool{}} }

func (f *filesPane) scope() keys.Scope { return keys.Files }
func (f *filesPane) hasDetail() bool   { return f.cursor.Index < len(f.changes) }
func (f *filesPane) count() int        { return len(f.changes) + len(f.row.Artifacts) }

func (f *filesPane) refresh(asked bool) {
	if !f.p.mayDisturb(f.row, asked) {
		return
	}
	ref := f.row.Ref
	f.asked = true
	load(f.paneBase, func(eng *engine.Engine) ([]model.Incoming, error) { return eng.Incoming(f.ctx, ref) }, func(changes []model.Incoming, err error) {
		f.changes, f.err, f.loaded = changes, err, true
		maps.DeleteFunc(f.marks, func(path string, _ bool) bool { return f.indexOf(path) < 0 })
		f.cursor.Index = max(0, f.indexOf(f.diffOf))
		f.loadDiff()
	})
}

func (f *filesPane) indexOf(path string) int {
	return slices.IndexFunc(f.changes, func(change model.Incoming) bool { return change.Label() == path })
}

func (f *filesPane) changed(before model.Row) {
	ended := func(row model.Row) int { return len(row.Jobs) - row.RunningJobs() }
	if ended(before) != ended(f.row) || before.State != f.row.State {
		f.refresh(false)
	}
}

func (f *filesPane) loadDiff() {
	if !f.hasDetail() {
		return
	}
	ref, path := f.row.Ref, f.changes[f.cursor.Index].Label()
	if path != f.diffOf {
		f.diffOf, f.diff, f.scroll = path, nil, widget.Scroll{}
	}
	f.p.after(glanceTime/2, func() {
		if f.diffOf != path || f.ctx.Err() != nil {
			return
		}
		load(f.paneBase, func(eng *engine.Engine) ([]string, error) {
			diff, err := eng.Diff(f.ctx, ref, path)
			if _, hunks, found := strings.Cut(diff, "\n@@"); found {
				diff = "@@" + hunks
			}
			return strings.Split(strings.TrimSuffix(diff, "\n"), "\n"), err
		}, func(diff []string, err error) {
			if err != nil {
				diff = []string{err.Error()}
			}
			if f.diffOf == path {
				f.diff = diff
			}
		})
	})
}

func (f *filesPane) hints() []look.Hint {
	switch {
	case f.count() == 0:
		return f.p.offers(keys.Refresh, keys.Fetch, keys.NextTab)
	case !f.hasDetail():
		return f.p.offers(keys.Apply, keys.Copy, keys.Fetch, keys.Refresh)
	}
	return append(f.p.offers(keys.Apply, keys.Mark, keys.MarkAll), f.p.offer(keys.Enter, "diff"), f.p.offer(keys.Fetch, "download"), f.p.offer(keys.Refresh, "refresh"))
}

func (f *filesPane) act(action keys.Action) bool {
	switch {
	case action == keys.Fetch:
		f.askToDownload()
	case f.count() == 0:
		return false
	case f.p.focus == onDetail && f.scroll.Move(action):
	case f.cursor.Move(action, f.count()):
		f.loadDiff()
	case action == keys.Mark && f.hasDetail():
		toggle(f.marks, f.diffOf)
		f.cursor.Move(keys.Down, len(f.changes))
		f.loadDiff()
	case action == keys.MarkAll && len(f.marks) == 0:
		for _, change := range f.changes {
			f.marks[change.Label()] = true
		}
	case (action == keys.MarkAll || action == keys.Back && f.focused()) && len(f.marks) > 0:
		clear(f.marks)
	case action == keys.Copy && f.hasDetail():
		f.p.copy(model.Printable(f.diffOf), f.diffOf)
	case action == keys.Copy:
		f.p.copy(model.Printable(f.artifact().LocalPath), "the artifact's path")
	case action == keys.Apply && len(f.marks) > 0:
		f.pull(slices.Sorted(maps.Keys(f.marks)))
	case action == keys.Apply && f.hasDetail():
		f.pull([]string{f.diffOf})
	case action == keys.Apply:
		f.askToApply(f.artifact())
	default:
		return false
	}
	return true
}

func (f *filesPane) artifact() model.Artifact {
	return f.row.Artifacts[min(f.cursor.Index-len(f.changes), len(f.row.Artifacts)-1)]
}

func (f *filesPane) click(line int) {
	if line < f.listed && f.cursor.Click(line, f.count()) {
		f.loadDiff()
	} else if f.hasDetail() {
		f.p.focus = onDetail
	}
}

func (f *filesPane) pull(paths []string) {
	p, row := f.p, f.row
	t := &task{doing: "applying " + model.Count(len(paths), "change"), row: row}
	t.work = func(ctx context.Context, eng *engine.Engine) (func(), error) {
		pulled, err := eng.Pull(ctx, row.Ref, engine.PullOptions{Paths: paths, Progress: p.progressOf(t)})
		return func() {
			if len(pulled) == 0 {
				return
			}
			p.say(success, "Applied "+model.Count(len(pulled), "change"))
			for _, change := range pulled {
				if change.SavedAs != "" {
					p.say(warning, change.Path+" changed here too; the sandbox's version is "+change.SavedAs)
				}
			}
			f.refresh(true)
		}, err
	}
	p.start(t)
}

func (f *filesPane) askToDownload() {
	p, row := f.p, f.row
	wanted := &widget.Field{Label: "Path", Placeholder: "dist/*.js", Help: "A file, a folder or a glob. It goes to staging, not into the working tree."}
	p.dialog = &widget.Form{Title: "Download from " + row.Name, Verb: "download", Fields: []*widget.Field{wanted}, Submit: func() bool {
		options := engine.ArtifactOptions{Path: wanted.Text()}
		t := &task{doing: "downloading " + options.Path, row: row}
		options.Progress = p.progressOf(t)
		t.work = func(ctx context.Context, eng *engine.Engine) (func(), error) {
			got, err := eng.FetchArtifacts(ctx, row.Ref, options)
			return p.succeeded(err, func() string { return "Downloaded " + model.Count(len(got), "file") }), err
		}
		if options.Path != "" {
			p.start(t)
		}
		return options.Path != ""
	}}
}

func (f *filesPane) askToApply(artifact model.Artifact) {
	p, row := f.p, f.row
	target := &widget.Field{Label: "To", Value: f.inProject(artifact), Help: "Relative to the top of the checkout."}
	p.dialog = &widget.Form{Title: "Apply " + path.Base(artifact.RemotePath), Verb: "apply", Fields: []*widget.Field{target}, Submit: func() bool {
		to := target.Text()
		p.start(&task{doing: "applying " + to, row: row, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
			_, err := eng.ApplyArtifact(ctx, row.Ref, artifact.LocalPath, to)
			return p.succeeded(err, func() string { return "Wrote " + to }), err
		}})
		return true
	}}
}

func (f *filesPane) inProject(artifact model.Artifact) string {
	if rest, inside := strings.CutPrefix(artifact.RemotePath, f.p.eng.Capabilities(f.row.Ref).Project()+"/"); inside {
		return rest
	}
	return path.Base(artifact.RemotePath)
}
