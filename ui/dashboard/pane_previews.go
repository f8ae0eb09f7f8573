package dashboard

import (
	"context"
	"slices"
	"strconv"
	"time"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// previewsPane lists the opened ports with their health, and those that listen.
type previewsPane struct {
	*paneBase
	// port is the selected one.
	port   int
	cursor widget.Cursor
	health map[int]model.Health
}

func newPreviewsPane(base *paneBase) pane {
	v := &previewsPane{paneBase: base, health: map[int]model.Health{}}
	base.poll(func() { v.refresh(false) })
	return v
}

// poll repeats a look for as long as the pane is open and somebody is there. Only
// on this machine is a look free.
func (b *paneBase) poll(look func()) {
	interval := 30 * time.Second
	if b.row.OnThisMachine {
		interval = 3 * time.Second
	}
	b.p.after(interval, func() {
		if b.ctx.Err() == nil {
			if b.poll(look); b.p.attended() && !b.p.options.Sidebar {
				look()
			}
		}
	})
}

func (v *previewsPane) refresh(asked bool) {
	if !v.p.mayDisturb(v.row, asked) {
		return
	}
	v.p.detectPorts(v.row, asked, func() {})
	for _, preview := range v.row.Previews {
		ref := v.row.Ref
		load(v.paneBase, func(eng *engine.Engine) (model.Health, error) {
			return eng.PreviewHealth(v.ctx, ref, preview.Port, asked)
		},
			func(health model.Health, err error) {
				if err != nil {
					health = model.Health{State: model.Unreachable, Advice: err.Error()}
				}
				v.health[preview.Port] = health
			})
	}
}

func (v *previewsPane) changed(before model.Row) {
	if len(before.Previews) != len(v.row.Previews) || before.State != v.row.State || before.RunningJobs() != v.row.RunningJobs() {
		v.refresh(false)
	}
}

// ports lists them, and puts the cursor on the selected one.
func (v *previewsPane) ports() []int {
	var ports []int
	for _, preview := range v.row.Previews {
		ports = append(ports, preview.Port)
	}
	ports = append(ports, v.p.unopenedPorts(v.row)...)
	v.cursor.Index = max(0, slices.Index(ports, v.port))
	return ports
}

func (v *previewsPane) hints() []look.Hint {
	p := v.p
	if len(v.ports()) == 0 {
		return p.offers(keys.Preview, keys.NextTab)
	}
	return append(p.offers(keys.Open, keys.Copy), p.offer(keys.Cancel, "close"), p.offer(keys.Preview, "another"), p.offer(keys.NextTab, "tab"))
}

func (v *previewsPane) act(action keys.Action) bool {
	p, ports, row := v.p, v.ports(), v.row
	if len(ports) == 0 {
		return false
	}
	port := ports[v.cursor.Index]
	switch {
	case v.cursor.Move(action, len(ports)):
		v.port = ports[v.cursor.Index]
	case action == keys.Enter || action == keys.Open:
		p.preview(row, engine.PreviewOptions{Port: port}, p.browse)
	case action == keys.Copy:
		p.preview(row, engine.PreviewOptions{Port: port}, p.copyLink)
	case action == keys.Cancel && p.taskOn(row.Ref) == nil && v.cursor.Index < len(row.Previews):
		p.start(&task{doing: "closing port " + strconv.Itoa(port), row: row, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
			return func() { delete(p.links, portRef{row.Ref, port}) }, eng.ClosePreview(ctx, row.Ref, port)
		}})
	default:
		return false
	}
	return true
}

func (v *previewsPane) click(line int) {
	if ports := v.ports(); v.cursor.Click(line, len(ports)) {
		v.port = ports[v.cursor.Index]
	}
}

func (v *previewsPane) draw(width, height int) look.Box {
	p, ports := v.p, v.ports()
	if len(ports) == 0 {
		return look.Box{Lines: p.emptyState("No previews", "A port shows here once something listens on it.", width, height, p.offer(keys.Preview, "start a server"))}
	}
	var lines []string
	from, to := v.cursor.Window(len(ports), max(1, height/2))
	for i, port := range ports[from:to] {
		lines = append(lines, p.theme.Row(v.drawPort(port, width-2), width, from+i == v.cursor.Index, v.focused()))
	}
	port := ports[v.cursor.Index]
	lines = append(lines, look.Rule(look.Bold.On(":"+strconv.Itoa(port)), ""))
	return look.Box{Lines: append(lines, look.Indent(v.drawDetail(port, width-2))...)}
}

func (v *previewsPane) drawPort(port, width int) string {
	theme := v.p.theme
	name := look.Bold.On(look.Fit(":"+strconv.Itoa(port), 6)) + " "
	preview := v.row.Previews.Find(strconv.Itoa(port))
	if preview == nil {
		return look.Spread(look.Muted.On("○ ")+name+serviceOn(v.row, port), look.Muted.On("listening"), width, 8)
	}
	about := serviceOn(v.row, port)
	if job := v.row.Jobs.Find(string(preview.JobID)); job != nil && about == "" {
		about = firstLine(job.Command)
	}
	if preview.Public {
		about = look.Join(theme.Warn.On("public"), about)
	}
	style, mark, state := look.Bad, "✗ ", v.health[port].State
	switch state {
	case model.Healthy:
		style, mark = look.Good, "● "
	case "", model.NotChecked, model.SandboxPaused:
		style, mark = look.Muted, "◐ "
	}
	return look.Spread(style.On(mark)+name+about, style.On(string(state)), width, 8)
}

func serviceOn(row model.Row, port int) string {
	service, _ := row.ServiceOn(port)
	return string(service.Name)
}

func (v *previewsPane) drawDetail(port, width int) []string {
	p := v.p
	link, opened := p.links[portRef{v.row.Ref, port}]
	lines := look.Break(look.Underline+p.theme.Accent, link.address, width)
	if !opened {
		lines = look.Wrap(look.Muted, p.keyFor(keys.Enter)+" opens it in the browser, "+p.keyFor(keys.Copy)+" copies a link.", width)
	}
	if advice := v.health[port].Advice; advice != "" {
		lines = append(lines, look.Hang(p.theme.Warn.On("! "), p.theme.Warn, advice, width)...)
	}
	if link.spare != "" && link.spare != link.address {
		lines = slices.Concat(lines, []string{""}, look.Wrap(look.Muted, "This link lets one browser in, once:", width), look.Break(look.Plain, link.spare, width))
	}
	return lines
}
