package cli

import "github.com/spf13/cobra"

func (a *app) doctorVerbs() []*cobra.Command { return nil }
