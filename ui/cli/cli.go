// Package cli is sandbar's command line. Results go to stdout; progress, notices
// and questions go to stderr.
package cli

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/providers"
)

// Program is everything that the command line takes from its process.
type Program struct {
	Args                  []string
	Stdin, Stdout, Stderr *os.File
	Getenv                func(string) string
	Catalog               providers.Catalog
	Version               string
}

// app is one run of the command line.
type app struct {
	Program
	// The flags that every verb takes.
	json, yes    bool
	account, dir string
	// discard is a flag of the verbs that can remove an agent's home.
	discard bool

	progress *progress
}

// Main runs the command line and returns the exit code.
func Main(program Program) int {
	a := &app{Program: program, progress: newProgress(program.Stderr)}
	ctx, stop := untilInterrupted()
	defer stop()
	root := a.root()
	root.SetArgs(program.Args)
	root.SetIn(program.Stdin)
	root.SetOut(program.Stdout)
	root.SetErr(program.Stderr)
	cmd, err := root.ExecuteContextC(ctx)
	a.progress.clear()
	return a.exitCode(ctx, cmd, err)
}

// Commands returns the verbs and their flags, for generating the reference.
func Commands() *cobra.Command { return (&app{}).root() }

// The groups of the help page.
const (
	workGroup    = "work"
	sandboxGroup = "sandboxes"
	setupGroup   = "setup"
)

func (a *app) root() *cobra.Command {
	root := a.panelCommand()
	root.Version = a.Version
	root.SilenceErrors, root.SilenceUsage = true, true
	usePlainSwitches(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd == root && cmd.Flags().NArg() > 0 {
			return unknownVerb(root, cmd.Flags().Arg(0))
		}
		return usageError(cmd, err)
	})

	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.BoolVarP(&a.yes, "yes", "y", false, "approve what would be asked (never trusts a project)")
	flags.StringVar(&a.account, "account", "", "use the account `NAME`")
	flags.StringVar(&a.dir, "dir", "", "work in `FOLDER` instead of the current one")
	_ = root.MarkPersistentFlagDirname("dir")
	_ = root.RegisterFlagCompletionFunc("account", a.completeAccounts)

	root.AddGroup(
		&cobra.Group{ID: workGroup, Title: "Work in a sandbox:"},
		&cobra.Group{ID: sandboxGroup, Title: "Manage sandboxes:"},
		&cobra.Group{ID: setupGroup, Title: "Set up:"},
	)
	for group, verbs := range map[string][]*cobra.Command{
		workGroup: slices.Concat(a.jobVerbs(), a.syncVerbs(), a.agentVerbs()),
		sandboxGroup: slices.Concat(a.snapshotVerbs(), []*cobra.Command{
			a.createCommand(), a.listCommand(), a.pauseCommand(), a.resumeCommand(), a.extendCommand(),
			a.destroyCommand(), a.cleanupCommand(), a.statusCommand(), a.approveCommand(),
		}),
		setupGroup: slices.Concat(a.configVerbs(), a.loginVerbs(), a.doctorVerbs(), a.mcpVerbs()),
	} {
		for _, verb := range verbs {
			verb.GroupID = group
			root.AddCommand(verb)
		}
	}
	return root
}

// open opens the engine for the person at the command line.
func (a *app) open() (*engine.Engine, error) {
	eng, err := engine.Open(engine.Options{Dir: a.dir, Getenv: a.Getenv, Catalog: a.Catalog})
	if err != nil {
		return nil, err
	}
	return eng.As(a.caller(model.FromCreate)), nil
}

func (a *app) caller(origin model.Origin) engine.Caller {
	return engine.Caller{Origin: origin, Account: a.account, Ask: a.ask, DiscardWork: a.discard, Report: a.progress.report}
}

// longRunning is how long a verb must last to take final snapshots too.
const longRunning = 3 * time.Second

// withEngine turns a verb's body into a command's RunE.
func (a *app) withEngine(run func(ctx context.Context, eng *engine.Engine, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		eng, err := a.open()
		if err != nil {
			return err
		}
		defer eng.Close()
		// The panel does this itself, to show what happens.
		if cmd.HasParent() {
			defer eng.KeepDeadlines(longRunning)()
		}
		return run(cmd.Context(), eng, args)
	}
}

// withSandbox is withEngine for a verb whose only argument is an optional ID.
func (a *app) withSandbox(run func(ctx context.Context, eng *engine.Engine, row model.Row) error) func(*cobra.Command, []string) error {
	return a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
		query := ""
		if len(args) > 0 {
			query = args[0]
		}
		row, err := eng.Find(query)
		if err != nil {
			return err
		}
		return run(ctx, eng, row)
	})
}
