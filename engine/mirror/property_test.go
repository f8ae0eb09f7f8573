package mirror

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"sandbar/model"
)

var (
	seed   = flag.Uint64("sync.seed", 1, "seed of the random edits")
	rounds = flag.Int("sync.rounds", 24, "syncs on local; the slower restricted provider gets a third")
)

// Few names, so that edits collide.
var (
	folderNames = []string{"a", "a.b", "-d", "sp ace", ".h"}
	fileNames   = []string{"a", "f", "-", "-rf", `b\n`, "q'\"$(x)", "é*", "t\tab", "..z", "#x", "!", "\xff", " ", strings.Repeat("long", 40)}
)

// editor writes shell commands that change a tree at random.
type editor struct{ *rand.Rand }

func pick[T any](e editor, from []T) T { return from[e.IntN(len(from))] }

func (e editor) path(existing []string) string {
	if len(existing) > 0 && e.IntN(3) > 0 {
		name := pick(e, existing)
		if parent := path.Dir(name); parent != "." && e.IntN(6) == 0 {
			return parent
		}
		return name
	}
	name := pick(e, fileNames)
	for range e.IntN(3) {
		name = pick(e, folderNames) + "/" + name
	}
	return name
}

// The functions follow no link, so every edit stays in the tree.
const editFunctions = `
real() { p=$1; while p=${p%/*}; [ "$p" != . ]; do [ ! -L "$p" ] && [ -d "$p" ] || return 1; done; }
plain() { real "$1" && [ ! -L "$1" ] && [ -f "$1" ]; }
folder() { [ "$1" = . ] || { folder "${1%/*}"; { [ ! -L "$1" ] && [ -d "$1" ]; } || { rm -f "$1"; mkdir "$1"; }; }; }
vacate() { folder "${1%/*}"; rm -rf "$1"; }
`

func (e editor) script(existing []string, edits int) string {
	script := editFunctions
	for range edits {
		name, other := model.Quote("./"+e.path(existing)), model.Quote("./"+e.path(existing))
		// Every content has the same size.
		content := fmt.Sprintf("%08x", e.Uint32())
		script += strings.NewReplacer("NAME", name, "OTHER", other, "CONTENT", content).Replace(pick(e, []string{
			"vacate NAME; echo CONTENT >NAME",
			"vacate NAME; echo CONTENT >NAME",
			"vacate NAME; mkdir NAME; echo CONTENT >NAME/f",
			"if plain NAME; then echo CONTENT 1<>NAME; fi",
			"if plain NAME; then cp -p NAME ../was; echo CONTENT 1<>NAME; touch -r ../was NAME; fi",
			"if plain NAME; then touch NAME; fi",
			"if plain NAME; then if [ -x NAME ]; then chmod a-x NAME; else chmod a+x NAME; fi; fi",
			"if real NAME; then rm -rf NAME; fi",
			"vacate NAME; ln -s OTHER NAME",
			"vacate NAME; ln -s 'nowhere\nCONTENT' NAME",
			"if real NAME && [ -e NAME ]; then mv NAME ../moving; vacate OTHER; mv ../moving OTHER; fi",
			// The files behind the link keep their stamps.
			"if real NAME && [ -d NAME ] && [ ! -L NAME ]; then mv NAME ../CONTENT; ln -s \"$PWD/../CONTENT\" NAME; fi",
		})) + "\n"
	}
	return script
}

func TestRandomEditsOnBothSidesConverge(t *testing.T) {
	t.Parallel()
	for stream, kind := range []string{kindLocal, kindRestricted} {
		t.Run(kind, func(t *testing.T) {
			w, e := newWorld(t, kind), editor{rand.New(rand.NewPCG(*seed, uint64(stream)))}
			w.here(e.script(nil, 20))
			w.sync()
			for round := range *rounds / (1 + 2*stream) {
				w.playRound(e, round)
			}
		})
	}
}

func (w *world) playRound(e editor, round int) {
	synced := w.contentsHere()
	before := w.contentsThere(".")
	theirs, ours := e.script(before.paths(), e.IntN(5)), e.script(synced.paths(), e.IntN(7))
	defer func() {
		if w.Failed() {
			w.Logf("seed %d, round %d\nsandbox:%s\ncheckout:%s", *seed, round, theirs[len(editFunctions)-1:], ours[len(editFunctions)-1:])
		}
	}()
	w.there(theirs)
	w.here(ours)
	switch e.IntN(10) {
	case 0:
		w.here("git add -A")
	case 1:
		// A restored snapshot has the same files with other stamps.
		w.there("cd ..; cp -a project restored; rm -rf project; mv restored project")
	}
	before = w.contentsThere(".")
	w.listsEveryEdit(synced, before)
	if e.IntN(8) == 0 {
		w.base = Base{}
	}
	knewBase := w.base.Digest != ""
	outcome := w.sync()

	want, after, aside := w.contentsHere(), w.contentsThere("."), w.contentsThere(w.target.state+"/aside")
	for name, version := range want {
		w.equal("the sandbox's "+name, after[name], version)
	}
	for name, version := range after {
		if _, wanted := want[name]; !wanted && (before[name] != version || synced[name] != model.Version{}) {
			w.Fatalf("%q is in the sandbox, which did not make it", name)
		}
	}
	for name, version := range before {
		isKept := slices.ContainsFunc(aside.paths(), func(place string) bool { return strings.HasSuffix(place, "/"+name) && aside[place] == version })
		isNamed := slices.ContainsFunc(outcome.SetAside, func(kept string) bool { return model.Within(name, kept) })
		switch isTheirs := version != synced[name] && version != after[name]; {
		case isTheirs && (!isKept || !isNamed):
			w.Fatalf("the sandbox's own %q is lost: kept %t, named %t", name, isKept, isNamed)
		case !isTheirs && knewBase && slices.Contains(outcome.SetAside, name):
			w.Fatalf("%q was set aside for nothing", name)
		}
	}
	w.leftTidy()
	if again := w.sync(); len(again.Changes) > 0 || w.tap.runs.Load() > 1 && w.box.Client.Capabilities.StreamsOutput {
		w.Fatalf("another sync made %d requests and the changes %v", w.tap.runs.Load(), again.Changes)
	}
}

func (w *world) listsEveryEdit(synced, now contents) {
	want, got := contents{}, contents{}
	for _, name := range union(synced.paths(), now.paths()) {
		if synced[name] != now[name] {
			want[name] = now[name]
		}
	}
	for _, edit := range w.edits() {
		if !edit.SetAside {
			got[edit.Path] = edit.Version()
		}
	}
	w.equal("the sandbox's edits", got, want)
}
