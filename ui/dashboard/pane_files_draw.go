package dashboard

import (
	"strconv"
	"strings"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
)

func (f *filesPane) draw(width, height int) look.Box {
	p := f.p
	switch {
	case !f.asked && f.count() == 0:
		return look.Box{Lines: p.emptyState("Not looked yet", "Looking keeps this sandbox awake.", width, height, p.offer(keys.Refresh, "look"))}
	case !f.loaded && f.count() == 0:
		return look.Box{Lines: p.emptyState("Looking for changes…", "", width, height)}
	case f.err != nil && f.count() == 0:
		return look.Box{Lines: p.emptyState("Cannot list the changes", f.err.Error(), width, height, p.offer(keys.Refresh, "try again"))}
	case f.count() == 0:
		return look.Box{Lines: p.emptyState("Nothing changed in the sandbox", "What a job edits shows here, to review and apply.", width, height,
			p.offer(keys.Refresh, "look again"), p.offer(keys.Fetch, "download a path"))}
	}
	box := look.Box{Note: look.Muted.On(position(f.cursor.Index, f.count()))}
	if len(f.marks) > 0 {
		box.Note = look.Special.On(strconv.Itoa(len(f.marks)) + " marked")
	}
	title := p.title(look.CutStart(model.Printable(f.diffOf), width-12), p.focus == onDetail)
	lines := section{len(f.diff), func(i int) string { return " " + p.drawDiffLine(f.diff[i]) }}
	if f.listed = min(f.count(), max(1, height/3)); p.detailAlone(height) {
		f.listed = 0
		return look.Box{Lines: showSections(&f.scroll, height, lines), Title: title, Note: f.scroll.Note()}
	}
	from, to := f.cursor.Window(f.count(), f.listed)
	for i := from; i < to; i++ {
		box.Lines = append(box.Lines, p.theme.Row(f.drawItem(i, width-2), width, i == f.cursor.Index, f.focused()))
	}
	if !f.hasDetail() {
		box.Lines = append(box.Lines, look.Rule(look.Bold.On("Artifact"), ""))
		box.Lines = append(box.Lines, look.Indent(look.Wrap(look.Muted, "Staged at "+p.shortPath(f.artifact().LocalPath), width-2))...)
		if f.err != nil {
			box.Lines = append(box.Lines, look.Hang(" ✗ ", look.Bad, f.err.Error(), width-1)...)
		}
		return box
	}
	diff := showSections(&f.scroll, height-f.listed-1, lines)
	box.Lines = append(box.Lines, look.Rule(title, f.scroll.Note()))
	box.Lines = append(box.Lines, diff...)
	return box
}

func (f *filesPane) drawItem(i, width int) string {
	if i >= len(f.changes) {
		artifact := f.row.Artifacts[i-len(f.changes)]
		return look.Spread(f.p.theme.Accent.On("↓ ")+model.Printable(f.inProject(artifact)), look.Muted.On("artifact, "+size(artifact.Bytes)), width, 16)
	}
	change, note := f.changes[i], ""
	if change.Conflict {
		note = look.Bad.On("conflict")
	} else if change.SetAside {
		note = f.p.theme.Warn.On("set aside")
	}
	if change.Path = change.Label(); f.marks[change.Path] {
		return look.Special.On("■ ") + f.p.drawChange(change.Change, note, width-2)
	}
	return f.p.drawChange(change.Change, note, width)
}

func (p *panel) drawDiffLine(line string) string {
	style := look.Plain
	switch {
	case strings.HasPrefix(line, "+"):
		style = look.Good
	case strings.HasPrefix(line, "-"):
		style = look.Bad
	case strings.HasPrefix(line, "@@"):
		style = p.theme.Accent
	}
	return style.On(firstLine(strings.ReplaceAll(line[:min(len(line), 1024)], "\t", "    ")))
}
