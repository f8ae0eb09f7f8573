package faults

import (
	"os"
	"path/filepath"
	"testing"

	"sandbar/engine/enginetest"
)

func TestFoldersWithOddNames(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	w.Home = filepath.Join(w.Home, `Zoë's "h$ome" [1]`)
	w.Dir = filepath.Join(w.Home, `my 'shöp' *$(x) #%d\n`)
	w.Setenv("HOME", w.Home)
	w.Use("local")
	r := newRig(t, w)
	r.check(os.MkdirAll(w.Dir, 0o755))
	r.Git("init", "-q")
	for _, operation := range []operation{syncTree, startJob, pull, apply} {
		args, verify := operation(r)
		result := r.run(0, args...)
		if result.code != 0 && result.code != 7 {
			r.fail("the command failed")
		}
		verify(result)
	}
}
