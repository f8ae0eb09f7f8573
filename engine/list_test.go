package engine_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/model"
)

func TestSampleRecordsGiveGittermsRows(t *testing.T) {
	w := enginetest.New(t)
	eng := w.Open()
	samples, _ := filepath.Glob("../records/testdata/*.json")
	for _, sample := range samples {
		data, err := os.ReadFile(sample)
		if err != nil {
			t.Fatal(err)
		}
		w.WriteFile(filepath.Join(eng.Paths().Records, filepath.Base(sample)), strings.ReplaceAll(string(data), "/home/dev/shop", w.Dir))
	}
	for at, want := range map[string][]string{
		"2026-12-01T10:20:00Z": {
			"OpenCode sandbox | pending · daytona",
			"shop tests | 2 running · :3000 · :8080 · run integration tests",
			"CLI sandbox | deleting · cli",
			"docs preview | paused · :8000 · docs",
			"Überlange Staging-Umgebung für den Shop | 1 running · exedev",
		},
		// Past every deadline, only what its provider does not delete is left.
		"2026-12-01T12:00:00Z": {
			"docs preview | paused · :8000 · docs",
			"Überlange Staging-Umgebung für den Shop | 1 running · exedev",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(model.ParseTime(at).Time))
			listing, err := eng.List(engine.Scope{})
			var got []string
			for _, row := range listing.Rows {
				got = append(got, row.Name+" | "+row.Detail(time.Now()))
			}
			// The one elsewhere is Boat's, which is archived and not deleted.
			if diff := cmp.Diff(want, got); diff != "" || err != nil || listing.Elsewhere != 1 {
				t.Errorf("at %s: %v, %d elsewhere\n%s", at, err, listing.Elsewhere, diff)
			}
		})
	}
}

func TestThisCheckoutIsTheSameGitRoot(t *testing.T) {
	w := enginetest.New(t)
	w.WriteFile("packages/web/index.js", "")
	w.Git("add", ".")
	w.Git("commit", "-qm", "first")
	w.Git("worktree", "add", "-q", "nested")
	eng := w.Open()
	for id, project := range map[string]string{"top": "", "sub": "/packages/web", "nested": "/nested/packages", "sibling": "-two"} {
		w.WriteFile(filepath.Join(eng.Paths().Records, "direct-exedev-a-"+id+".json"),
			`{"mode":"direct","provider":"exedev","account":"a","id":"`+id+`","state":"running","project":"`+w.Dir+project+`"}`)
	}
	for dir, want := range map[string][]string{"packages": {"sub", "top"}, "nested": {"nested"}} {
		there, err := eng.In(filepath.Join(w.Dir, dir))
		if err != nil {
			t.Fatal(err)
		}
		listing, _ := there.List(engine.Scope{})
		var got []string
		for _, row := range listing.Rows {
			got = append(got, row.ID)
		}
		if !slices.Equal(got, want) || there.Checkout().Repository != eng.Checkout().Repository {
			t.Errorf("in %s: %v, repository %s", dir, got, there.Checkout().Repository)
		}
	}

	// A folder that merely claims to be a worktree shares nothing.
	w.WriteFile("impostor/.git", "gitdir: "+filepath.Join(w.Dir, ".git/worktrees/nested"))
	if impostor, err := eng.In(filepath.Join(w.Dir, "impostor")); err != nil || impostor.Checkout().Repository == eng.Checkout().Repository {
		t.Errorf("the impostor shares the repository: %v", err)
	}
}
