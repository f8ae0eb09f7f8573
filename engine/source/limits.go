package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"sandbar/model"
)

// MaxFiles is the most files that a tree may hold.
const MaxFiles = 250_000

// checkLimits runs before anything is hashed, so that a refusal is quick.
func (s *scanner) checkLimits() error {
	count := func(*entry) int64 { return 1 }
	size := func(e *entry) int64 {
		if e.Kind == model.Symlink {
			return 0
		}
		return e.stamp.size
	}
	if files := s.total(count); files > MaxFiles {
		return fmt.Errorf("the tree has %s files, over the limit of %s; most are in %s: ignore what the sandbox does not need, or add it to the exclude setting",
			humanize.Comma(files), humanize.Comma(MaxFiles), s.heaviest(count))
	}
	if bytes := s.total(size); bytes > s.options.MaxBytes {
		return fmt.Errorf("the tree holds %s, over the limit of %s; most is in %s: add that to the exclude setting, or raise maxSourceMiB",
			humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(s.options.MaxBytes)), s.heaviest(size))
	}
	return nil
}

func (s *scanner) total(weigh func(*entry) int64) (total int64) {
	for i := range s.entries {
		if s.reasons[i] == "" {
			total += weigh(&s.entries[i])
		}
	}
	return total
}

// heaviest names the top-level file or folder that weighs most.
func (s *scanner) heaviest(weigh func(*entry) int64) string {
	weights := map[string]int64{}
	for i := range s.entries {
		if s.reasons[i] == "" {
			top, _, _ := strings.Cut(s.entries[i].Path, "/")
			weights[top] += weigh(&s.entries[i])
		}
	}
	return model.Printable(slices.MaxFunc(slices.Sorted(maps.Keys(weights)), func(a, b string) int { return cmp.Compare(weights[a], weights[b]) }))
}
