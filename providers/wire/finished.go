package wire

import (
	"io"

	"sandbar/providers"
)

// Finished is the reply of a service that answers once a command has ended.
type Finished struct {
	// ExitCode is nil when the reply lacks it.
	ExitCode *int   `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
}

// Relay passes the output on to the command's writers.
func (f Finished) Relay(cmd providers.Command) error {
	if _, err := io.WriteString(cmd.Stdout, f.Stdout); err != nil {
		return err
	}
	_, err := io.WriteString(cmd.Stderr, f.Stderr)
	return err
}
