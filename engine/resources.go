package engine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sandbar/model"
	"sandbar/providers"
)

// mostCores is more than any provider has, and little enough for each one's integers.
const mostCores = 4096

func checkResources(settings model.Settings) error {
	if settings.CPUCores > mostCores {
		return fmt.Errorf("cpuCores is %g, which no provider can give; lower it with `sandbar settings set`", settings.CPUCores)
	}
	return nil
}

// describeResources words a size by the settings that ask for it.
func describeResources(size providers.Resources) string {
	var parts []string
	if size.CPUCores > 0 {
		parts = append(parts, "cpuCores "+strconv.FormatFloat(size.CPUCores, 'f', -1, 64))
	}
	if size.MemoryMiB > 0 {
		parts = append(parts, "memoryMib "+strconv.Itoa(size.MemoryMiB))
	}
	return strings.Join(parts, " and ")
}

// namingResources adds to a refused create the settings that may be its cause. How
// much a provider gives often depends on the account's plan, so only it can say.
func namingResources(err error, asked providers.Resources) error {
	if !errors.Is(err, providers.ErrRefused) || asked == (providers.Resources{}) {
		return err
	}
	return fmt.Errorf("%w (the sandbox settings ask for %s)", err, describeResources(asked))
}

// reportShortfall tells of a sandbox that is smaller than the settings ask, as one
// from a snapshot is where that fixes the size.
func (e *Engine) reportShortfall(row model.Row, asked providers.Resources) {
	got := providers.Resources{CPUCores: row.Note.Observed.CPUCores, MemoryMiB: row.Note.Observed.MemoryMiB}
	const rounding = 0.01
	if got.CPUCores > 0 && got.CPUCores+rounding < asked.CPUCores || got.MemoryMiB > 0 && got.MemoryMiB < asked.MemoryMiB {
		e.notice("the settings ask for %s, but %s got %s; a snapshot may fix the size", describeResources(asked), row.Name, describeResources(got))
	}
}
