package cli

import "github.com/spf13/cobra"

func (a *app) agentVerbs() []*cobra.Command { return nil }
