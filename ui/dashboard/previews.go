package dashboard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/widget"
)

type portRef struct {
	sandbox model.Ref
	port    int
}

// link is where a preview opens. spare is a way in that no browser has been given.
type link struct{ address, spare string }

// detectPorts looks for servers, and points out one that is new. then may be nil.
func (p *panel) detectPorts(row model.Row, asked bool, then func()) {
	if row.State != model.Running || !p.mayDisturb(row, asked) {
		return
	}
	fetch(p.ctx, p, func() ([]model.Listener, error) { return p.eng.ListeningPorts(p.ctx, row.Ref, asked) }, func(found []model.Listener, err error) {
		if err != nil {
			return
		}
		known := p.ports[row.Ref]
		p.ports[row.Ref] = found
		if row, listed := p.list.find(row.Ref); listed && then == nil {
			for _, port := range p.unopenedPorts(row) {
				if !slices.ContainsFunc(known, func(l model.Listener) bool { return l.Port == port }) {
					p.say(note, "Port "+strconv.Itoa(port)+" is listening; "+p.keyFor(keys.Preview)+" previews it")
				}
			}
		} else if then != nil {
			then()
		}
	})
}

func (p *panel) unopenedPorts(row model.Row) (ports []int) {
	for _, listener := range p.ports[row.Ref] {
		if row.Previews.Find(strconv.Itoa(listener.Port)) == nil {
			ports = append(ports, listener.Port)
		}
	}
	return ports
}

func (p *panel) askToPreview(row model.Row) {
	port := &widget.Field{Label: "Port", Placeholder: "3000"}
	command := &widget.Field{Label: "Command", Placeholder: "optional", Help: "Starts the server, unless the port answers already."}
	access := &widget.Field{Label: "Access", Value: "private", Choices: []string{"private", "public"}, Help: "Anyone with the address can open a public preview."}
	if access.Hidden = p.eng.Capabilities(row.Ref).Previews != providers.PreviewsPublic; !access.Hidden {
		access.Value, access.Choices = "public", []string{"public"}
	}
	form := &widget.Form{Title: "Preview a port of " + row.Name, Verb: "open", Fields: []*widget.Field{port, command, access}}
	suggest := func() {
		var listening []string
		for _, listener := range p.ports[row.Ref] {
			listening = append(listening, strconv.Itoa(listener.Port))
		}
		if unopened := p.unopenedPorts(row); len(unopened) > 0 {
			port.Placeholder = strconv.Itoa(unopened[0])
		} else if len(listening) > 0 {
			port.Placeholder = listening[0]
		}
		if port.Help = "Nothing is known to listen; give a command."; len(listening) > 0 {
			port.Help = "Listening: " + strings.Join(listening, ", ")
		}
	}
	suggest()
	p.detectPorts(row, true, suggest)
	form.Submit = func() bool {
		number, err := strconv.Atoi(strings.TrimPrefix(cmp.Or(port.Text(), port.Placeholder), ":"))
		if err != nil || number < 1 || number > 65535 {
			form.Problem = errors.New("a port is a number from 1 to 65535")
		} else {
			p.preview(row, engine.PreviewOptions{Port: number, Command: command.Text(), Public: access.Value == "public"}, p.browse)
		}
		return true
	}
	p.dialog = form
}

func (p *panel) openFirstPreview(row model.Row) {
	if len(row.Previews) == 0 {
		p.askToPreview(row)
	} else {
		p.preview(row, engine.PreviewOptions{Port: row.Previews[0].Port}, p.browse)
	}
}

// preview opens a port, and hands a fresh way into it to use.
func (p *panel) preview(row model.Row, options engine.PreviewOptions, use func(portRef, string)) {
	ref := portRef{row.Ref, options.Port}
	t := &task{doing: "opening port " + strconv.Itoa(options.Port), row: row}
	t.work = func(ctx context.Context, eng *engine.Engine) (func(), error) {
		if options.Command != "" && eng.Mirrors(row) {
			if err := p.syncAndSetUp(ctx, eng, t); err != nil {
				return nil, err
			}
		}
		if options.Command != "" {
			options.Cwd = eng.Twin(row)
		}
		result, err := eng.Preview(ctx, row.Ref, options)
		way := engine.PreviewLink{URL: result.URL, Address: result.URL}
		if err == nil && result.NeedsProxy {
			// The proxy is to outlast this task.
			way, err = eng.ServePreview(p.ctx, row.Ref, options.Port)
		}
		if err != nil {
			return nil, err
		}
		return func() {
			p.links[ref] = link{address: way.Address}
			p.show(row.Ref, previewsTab)
			if p.pane != nil {
				if previews, ok := p.pane.pane.(*previewsPane); ok && previews.row.Ref == row.Ref {
					previews.port = options.Port
					previews.refresh(true)
				}
			}
			if use(ref, way.URL); result.Advice != "" {
				p.say(warning, result.Advice)
			}
		}, nil
	}
	p.start(t)
}

// browse falls back to the clipboard, as over SSH it must.
func (p *panel) browse(ref portRef, url string) {
	if !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") {
		p.say(failure, "Not a web address: "+url)
		return
	}
	p.say(success, "Opening "+p.links[ref].address)
	p.background(func() func() {
		if p.desktop.openURL(url) == nil {
			return nil
		}
		return func() {
			p.copyLink(ref, url)
			p.say(warning, "No browser opened; the link is copied")
		}
	})
}

// copyLink also keeps the link on screen, since a copy can fail unnoticed.
func (p *panel) copyLink(ref portRef, url string) {
	p.links[ref] = link{p.links[ref].address, url}
	p.copy(model.Printable(url), "the link to port "+strconv.Itoa(ref.port))
}
