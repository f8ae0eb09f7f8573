package cli

import "github.com/spf13/cobra"

func (a *app) jobVerbs() []*cobra.Command { return nil }
