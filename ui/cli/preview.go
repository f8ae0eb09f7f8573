package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

type previewFlags struct {
	engine.PreviewOptions
	serve, open, stop bool
}

func (a *app) previewCommand() *cobra.Command {
	var options previewFlags
	cmd := &cobra.Command{
		Use:   "preview [ID] PORT",
		Short: "Open a port of a sandbox",
		Long: "Wait until a port of a sandbox answers, starting its server first if there is a --command.\n" +
			"A private port is reached through a proxy on this machine, which --serve runs until Ctrl-C.\n" +
			"PORT may also name a service that the settings enable: terminal, editor or desktop.",
		Example:           "  sandbar preview 5173 --command 'npm run dev' --open",
		Args:              takes(1, 2),
		ValidArgsFunction: a.completeSandboxes,
	}
	cmd.RunE = a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) (err error) {
		if len(args) == 1 {
			args = []string{"", args[0]}
		}
		row, err := eng.Find(args[0])
		if err != nil {
			return err
		}
		if options.Port, err = engine.FindPort(row, args[1]); err != nil {
			return fmt.Errorf("%w; usage: %s", err, cmd.UseLine())
		}
		if !options.stop {
			options.Cwd = cmp.Or(options.Cwd, eng.Twin(row))
			return a.preview(ctx, eng, row, options)
		}
		if err := eng.ClosePreview(ctx, row.Ref, options.Port); err != nil {
			return err
		}
		return emit(a, struct {
			Port int `json:"port"`
		}{options.Port}, fmt.Sprintf("closed port %d of %s", options.Port, row.Name))
	})
	flags := cmd.Flags()
	flags.StringVar(&options.Command, "command", "", "start the server with `CMD`, unless the port answers already")
	flags.StringVar(&options.Cwd, "cwd", "", "start it in the sandbox's `FOLDER` (default: the twin of the current one)")
	flags.Var((*seconds)(&options.Wait), "wait", "wait up to `SEC` seconds for the port to answer (default 60)")
	flags.BoolVar(&options.Public, "public", false, "accept an address that anyone can open")
	flags.BoolVar(&options.serve, "serve", false, "print a link for this machine, and serve it until Ctrl-C")
	flags.BoolVar(&options.open, "open", false, "open the preview in a browser, serving it if it is private")
	flags.BoolVar(&options.stop, "close", false, "end the port's server, and take the port off the list")
	for _, other := range []string{"command", "serve", "open", "public"} {
		cmd.MarkFlagsMutuallyExclusive("close", other)
	}
	return cmd
}

func (a *app) preview(ctx context.Context, eng *engine.Engine, row model.Row, options previewFlags) error {
	result, err := eng.Preview(ctx, row.Ref, options.PreviewOptions)
	if err != nil {
		return err
	}
	if result.Advice != "" {
		a.notice("%s", result.Advice)
	}
	if options.serve || options.open && result.NeedsProxy {
		return a.servePreview(ctx, eng, row, options)
	}
	if options.open {
		a.browse(result.URL)
	}
	if result.NeedsProxy && !a.json {
		if result.Ready {
			a.notice("to open it in a browser, run `sandbar preview %s %d --open`", row.ID, result.Port)
		}
		if row.OnThisMachine {
			// Its address means something only inside the sandbox.
			return a.print(fmt.Sprintf("port %d: %s", result.Port, result.Health))
		}
	}
	return emit(a, result, result.URL)
}

func (a *app) servePreview(ctx context.Context, eng *engine.Engine, row model.Row, options previewFlags) error {
	link, err := eng.ServePreview(ctx, row.Ref, options.Port)
	if err == nil {
		err = a.print(link.URL)
	}
	if err != nil {
		return err
	}
	a.notice("serving port %d of %s until Ctrl-C; the link lets one browser in", options.Port, row.Name)
	if options.open {
		// The printed link stays unused, for a second browser.
		if link, err = eng.ServePreview(ctx, row.Ref, options.Port); err != nil {
			return err
		}
		go a.browse(link.URL)
	}
	select {
	case <-ctx.Done():
	case <-link.Done:
		a.notice("the preview was closed, or %s has stopped", row.Name)
	}
	return nil
}

func (a *app) browse(url string) {
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	if err := browser.OpenURL(url); err != nil {
		a.notice("no browser could be started (%v); open the link yourself", err)
	}
}
