package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// plainSwitch hides IsBoolFlag, for which pflag prints "[=true|false]" after a name.
type plainSwitch struct{ pflag.Value }

// PlainSwitches makes a verb's usage show each switch by its name alone.
func PlainSwitches(cmd *cobra.Command) {
	plain := func(flag *pflag.Flag) {
		if flag.Value.Type() == "bool" {
			flag.Value = plainSwitch{flag.Value}
		}
	}
	cmd.LocalFlags().VisitAll(plain)
	cmd.InheritedFlags().VisitAll(plain)
}

func usePlainSwitches(root *cobra.Command) {
	usage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		PlainSwitches(cmd)
		return usage(cmd)
	})
}
