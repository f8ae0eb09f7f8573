package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sandbar/engine"
	"sandbar/engine/agents"
	"sandbar/engine/agents/setup"
	"sandbar/model"
)

func (a *app) agentVerbs() []*cobra.Command {
	var name string
	cmd := group("agent", "Run a coding agent in a sandbox, with your own configuration")
	agentFlag(cmd, &name)
	cmd.SetFlagErrorFunc(launcherFlagError)
	cmd.AddCommand(
		a.agentRunCommand(&name), a.agentShellCommand(&name), a.agentBuildCommand(&name),
		a.agentStopCommand(&name, false), a.agentStopCommand(&name, true), a.agentLimitCommand(&name), a.agentVolumeCommand(&name),
	)
	return []*cobra.Command{cmd}
}

// launcherFlagError says where a launcher's key goes that was given as a flag.
func launcherFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if key, variable := setup.KeyOfFlag(unknown.GetSpecifiedName()); key != "" {
			return fmt.Errorf("%w; set %s in the setup's config.yaml, or the variable %s", err, key, variable)
		}
	}
	return usageError(cmd, err)
}

// impliedFlag accepts a flag of agents-sandbox that asks for what sandbar always does.
func impliedFlag(cmd *cobra.Command, name, shorthand string) {
	cmd.Flags().BoolP(name, shorthand, false, "")
	_ = cmd.Flags().MarkHidden(name)
}

// group is a command that only holds others, and refuses a name that is none of theirs.
func group(use, short string) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
}

func agentFlag(cmd *cobra.Command, name *string) {
	cmd.PersistentFlags().StringVar(name, "agent", "", "use the agent `NAME`: opencode, opencode2, pi or claude-code (default: the configured one)")
	_ = cmd.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(engine.AgentNames(), cobra.ShellCompDirectiveNoFileComp))
}

// startFlags gives a verb the flags of a start.
func startFlags(cmd *cobra.Command, options *engine.AgentOptions, dryRun *bool) {
	cmd.Annotations = map[string]string{passesExitCode: ""}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return fmt.Errorf("unexpected argument %q: choose an agent with --agent, and put its arguments after --", args[0])
		}
		return nil
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.Worktree, "worktree", "w", "", "work in the sandbox's Git worktree `NAME[:BASE]`")
	flags.BoolVarP(&options.Rebuild, "rebuild", "r", false, "install the newest version of the agent first")
	flags.StringVar(&options.Version, "agent-version", "", "install `VERSION` of the agent, unless it is the current one")
	flags.StringVar(&options.Environment, "environment", "", "use the settings of the environment `NAME` for a new sandbox")
	flags.Var((*minutes)(&options.Lifetime), "lifetime", "give a new sandbox at a provider `MIN` minutes")
	flags.BoolVarP(dryRun, "dry-run", "n", false, "check the setup, and start nothing")
}

func (a *app) agentRunCommand(name *string) *cobra.Command {
	var options engine.AgentOptions
	var dryRun, serveOnly bool
	cmd := &cobra.Command{
		Use:   "run [-- ARGUMENT...]",
		Short: "Start the agent in this checkout's sandbox for it, or attach to it",
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			if options.Agent, options.Args = *name, args; serveOnly {
				options.Mode = agents.ServeOnly
			}
			return a.startAgent(ctx, eng, options, dryRun)
		}),
	}
	startFlags(cmd, &options, &dryRun)
	cmd.Flags().BoolVar(&serveOnly, "serve-only", false, "print the address of the agent's server instead of attaching")
	return cmd
}

func (a *app) agentShellCommand(name *string) *cobra.Command {
	options := engine.AgentOptions{Mode: agents.Shell}
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "shell [-- COMMAND...]",
		Short: "Open a shell in the agent's sandbox, with the agent's variables",
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			options.Agent, options.Args = *name, args
			return a.startAgent(ctx, eng, options, dryRun)
		}),
	}
	startFlags(cmd, &options, &dryRun)
	cmd.Flags().BoolVar(&options.Root, "root", false, "be root, where the sandbox has that user")
	return cmd
}

func (a *app) startAgent(ctx context.Context, eng *engine.Engine, options engine.AgentOptions, dryRun bool) (err error) {
	onTerminal := isTerminal(a.Stdin) && isTerminal(a.Stdout)
	if dryRun {
		found, err := eng.CheckAgent(ctx, options)
		if err != nil {
			return err
		}
		return emit(a, agentConfigOf(found), "the setup of "+found.Profile.Name+" is sound")
	}
	if !onTerminal && options.Mode != agents.ServeOnly && len(options.Args) == 0 {
		// A fault in the setup is the more useful thing to hear of.
		_, err := eng.CheckAgent(ctx, options)
		return cmp.Or(err, errors.New("this needs a terminal; from a script, pass arguments after --, or use --serve-only"))
	}
	log := a.outputTo(a.Stderr)
	options.SetupOutput = log
	session, err := eng.StartAgent(ctx, options)
	log.finish()
	if err != nil {
		return err
	}
	code := 0
	switch {
	case options.Mode == agents.ServeOnly:
		err = a.serveAgent(ctx, session)
	case onTerminal:
		code, err = a.onTerminal(ctx, session.Attach)
	default:
		var input io.Reader
		if !isTerminal(a.Stdin) {
			input = a.Stdin
		}
		output := a.outputTo(a.Stdout)
		code, err = session.Run(ctx, input, output)
		output.finish()
	}
	if closeErr := session.Close(ctx); closeErr != nil {
		a.notice("%v", closeErr)
	}
	if err != nil || code == 0 {
		return err
	}
	return exitStatus(code)
}

func (a *app) serveAgent(ctx context.Context, session *engine.AgentSession) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	return session.Serve(ctx, a.Stderr, func(server engine.AgentServer) error {
		ending := "Ctrl-C"
		if isTerminal(a.Stdin) {
			ending = "Ctrl-D"
			go func() {
				_, _ = io.Copy(io.Discard, a.Stdin)
				end()
			}()
		}
		err := emit(a, server, server.URL)
		a.notice("sign in as %s with OPENCODE_SERVER_PASSWORD=$(cat %s), and work in %s; %s ends this",
			server.User, model.Quote(server.PasswordFile), server.Dir, ending)
		return err
	})
}

func (a *app) agentBuildCommand(name *string) *cobra.Command {
	var options engine.AgentOptions
	cmd := &cobra.Command{
		Use:   "build",
		Short: "Install the newest version of the agent, for later starts to reuse",
		Args:  takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			options.Agent = *name
			agent, err := eng.BuildAgent(ctx, options)
			if err != nil {
				return err
			}
			return emit(a, agent, "installed "+agent.Name+" "+agent.Version)
		}),
	}
	cmd.Flags().StringVar(&options.Version, "agent-version", "", "install `VERSION` instead of the newest")
	cmd.Flags().StringVar(&options.Environment, "environment", "", "use the settings of the environment `NAME`")
	impliedFlag(cmd, "rebuild", "r")
	return cmd
}
