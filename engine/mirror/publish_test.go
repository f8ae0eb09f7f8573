package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/providers"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestOneChangeIsOneRequestAndTouchesNothingElse(t *testing.T) {
	w := newWorld(t, kindRemote)
	w.here("mkdir -p src old/er; echo 1 >src/a; echo 1 >src/b; echo 1 >old/er/c; touch -d 2001-01-01 src/*")
	w.sync()
	kept := w.there("echo built >src/out; stat -c '%i %y' src/b src/out")
	w.here("echo 2 >src/a; touch -d 2001-01-01 src/a; rm -r old")
	outcome := w.sync()
	w.equal("requests", w.tap.runs.Load(), int64(1))
	w.equal("changes", outcome.Changes, []model.Change{{Path: "old/er/c", Kind: model.Removed}, {Path: "src/a", Kind: model.Modified, Size: 2}})
	w.equal("untouched files", w.there("stat -c '%i %y' src/b src/out"), kept)
	w.equal("what make would rebuild from", w.there("find . -type f ! -name out -newer src/b; ls"), "./src/a\nsrc\n")
}

func TestAFirstSyncSetsAsideWhatIsInItsWay(t *testing.T) {
	w := newWorld(t, kindLocal)
	w.here("echo ours >.hidden")
	w.there("echo theirs >.hidden")
	w.equal("set aside", w.sync().SetAside, []string{".hidden"})
	w.mirrored()
}

func TestAWriteInTheTickOfASyncIsFound(t *testing.T) {
	w := newWorld(t, kindLocal)
	for round := range 15 {
		w.write("f", fmt.Appendf(nil, "ours%03d\n", round))
		// The writer spins until the new version is renamed into place.
		w.there(fmt.Sprintf(`timeout 60 sh -c 'until read -r v <f && [ "$v" = ours%03d ]; do :; done; echo theirs! 1<>f; : >../written' >/dev/null 2>&1 &`, round))
		if first := w.sync(); len(first.SetAside) > 0 {
			t.Fatalf("set aside %v before any write", first.SetAside)
		}
		w.there("until rm ../written 2>/dev/null; do sleep 0.01; done")
		w.equal("set aside", w.sync().SetAside, []string{"f"})
	}
	w.mirrored()
}

func TestASmallChangeToALargeFileSendsLittle(t *testing.T) {
	w := newWorld(t, kindRemote)
	data := slices.Concat(noise(5<<20), make([]byte, 2<<20))
	w.write("big", data)
	w.sync()
	for name, change := range map[string]func(){
		"overwrite": func() { copy(data[3<<20:], "changed") },
		"insertion": func() { data = slices.Insert(data, 100, []byte("inserted")...) },
		"removal":   func() { data = slices.Delete(data, 1<<20, 2<<20) },
		"mode":      func() { w.here("chmod +x big") },
	} {
		change()
		w.write("big", data)
		w.sync()
		if sent := w.tap.sent.Load(); sent > 600<<10 {
			t.Errorf("%s sent %d bytes", name, sent)
		}
		w.mirrored()
	}

	// Pieces of a file that the sandbox has changed cannot be trusted.
	for range 2 {
		w.there("echo theirs | dd of=big bs=1 seek=2000000 conv=notrunc status=none")
		data[0]++
		w.write("big", data)
		w.equal("set aside", w.sync().SetAside, []string{"big"})
		w.mirrored()
	}
	w.equal("large versions kept", len(w.contentsThere(w.target.state+"/aside")), 2) // one, and the list of bases
}

func TestAnUploadThatIsCutOrDamagedChangesNothing(t *testing.T) {
	w := newWorld(t, kindLocal)
	w.here("echo 1 >a; echo 1 >gone")
	w.sync()
	before := w.contentsThere(".")
	w.here("echo marker >a; mkdir d; echo 2 >d/b; rm gone")
	tampers := []func([]byte) []byte{func(data []byte) []byte { return bytes.Replace(data, []byte("marker"), []byte("damage"), 1) }}
	for _, missing := range []int{1530, 2048, 3000, 4096, 8192} {
		tampers = append(tampers, func(data []byte) []byte { return data[:len(data)-missing] })
	}
	for i, tamper := range tampers {
		w.tap.tamper = func(cmd *providers.Command) {
			data, _ := io.ReadAll(cmd.Stdin)
			cmd.Stdin = bytes.NewReader(tamper(data))
		}
		if _, err := w.target.Publish(t.Context(), w.publication()); err == nil {
			t.Fatalf("upload %d succeeded", i)
		}
		w.tap.tamper = nil
		w.equal("the sandbox's files", w.contentsThere("."), before)
	}
	w.sync()
	w.mirrored()
}

func TestDamageAnywhereInALargeUploadIsFound(t *testing.T) {
	w := newWorld(t, kindLocal)
	const files = largeFrom/batchBytes + 2
	marker := func(i int) []byte { return fmt.Appendf(nil, "marker %d", i) }
	for i := range files {
		// The last list of hashes is of less than a batch.
		w.write(fmt.Sprint(i, `\ *`[:i]), append(marker(i), make([]byte, min(files-1-i, 1)*batchBytes)...))
	}
	for i := range files {
		w.tap.tamper = func(cmd *providers.Command) {
			data, _ := io.ReadAll(cmd.Stdin)
			cmd.Stdin = bytes.NewReader(bytes.Replace(data, marker(i), bytes.ToUpper(marker(i)), 1))
		}
		if _, err := w.target.Publish(t.Context(), w.publication()); err == nil || !strings.Contains(err.Error(), "do not match their hashes") {
			t.Fatalf("damage to file %d: %v", i, err)
		}
		w.tap.tamper = nil
		w.equal("the sandbox's files", w.contentsThere("."), contents{})
	}
	w.sync()
	w.mirrored()
}

// The script is killed before each of its renames in turn, holding the lock.
func TestASyncThatIsKilledConvergesNextTime(t *testing.T) {
	w := newWorld(t, kindLocal)
	for rename := 1; ; rename++ {
		w.here("rm -rf d e new; mkdir d e; echo 1 >d/f; echo 1 >e/f; echo 1 >e/gone")
		w.sync()
		w.here("echo 2 >d/f; echo 2 >e/f; rm e/gone; echo 2 >d/new; echo 2 >new")
		w.tap.tamper = func(cmd *providers.Command) {
			cmd.Script = fmt.Sprintf(`mv() { renames=$((renames + 1)); [ "$renames" != %d ] || kill -9 $$; command mv "$@"; }`, rename) + "\n" + cmd.Script
		}
		outcome, err := w.target.Publish(t.Context(), w.publication())
		w.tap.tamper = nil
		if err == nil {
			w.equal("renames", rename > 4 && len(outcome.Changes) == 5, true)
			return
		}
		w.there("test -d ../.gitterm/source/publish.lock")
		w.here("echo 1 >d/f; rm d/new new")
		w.sync()
		w.mirrored()
	}
}

func TestALostReplyLeavesNothingBehind(t *testing.T) {
	eachKind(t, func(w *world) {
		w.here("echo 1 >a")
		w.sync()
		remembered := w.base
		w.here("echo 2 >a; echo 2 >b")
		w.sync()
		w.base = remembered
		w.here("echo 1 >a; rm b")
		w.equal("set aside", len(w.sync().SetAside), 0)
		w.mirrored()
	})
}

func TestAfterGittermOnlyTheDifferenceIsSent(t *testing.T) {
	eachKind(t, func(w *world) {
		w.here("mkdir d; echo same >d/same; echo new >changed")
		theirs := model.Manifest{Files: []model.File{
			{Path: "changed", Kind: model.RegularFile, SHA256: model.HashText("old\n")},
			{Path: "d/same", Kind: model.RegularFile, SHA256: model.HashText("same\n")},
			{Path: "gone", Kind: model.RegularFile, SHA256: model.HashText("old\n")},
		}}
		theirs.Seal()
		w.there(`mkdir -p d ../.gitterm/source; echo same >d/same; echo old | tee changed >gone; cd ../.gitterm/source
			printf 'changed\nd/same\ngone\n../../escape\n' >current.files; printf %s ` + theirs.Digest + ` >current.digest`)
		outcome := w.sync()
		w.equal("changes", outcome.Changes, []model.Change{{Path: "changed", Kind: model.Modified, Size: 4}, {Path: "gone", Kind: model.Removed}})
		w.equal("set aside", len(outcome.SetAside), 0)
		w.mirrored()
	})
}

func TestGittermsLockIsWaitedForUnlessItIsOld(t *testing.T) {
	w := newWorld(t, kindLocal)
	w.here("echo 1 >a")
	w.there("mkdir -p ../.gitterm/source/publish.lock; touch -d '6 minutes ago' ../.gitterm/source/publish.lock")
	w.sync()
	w.here("echo 2 >a")
	w.there(`mkdir ../.gitterm/source/publish.lock
		(until ls ../.sandbar/sync/work.*/plan; do sleep 0.01; done; sleep 0.2; cp a ../meanwhile; rmdir ../.gitterm/source/publish.lock) >/dev/null 2>&1 &`)
	w.sync()
	w.equal("the file while Gitterm held the lock", w.there("cat ../meanwhile"), "1\n")
	w.mirrored()
}

func TestOnlyScannedContentIsSentAndARestlessFileStillArrives(t *testing.T) {
	w := newWorld(t, kindLocal)
	w.here("echo 0 >log; echo 0 >config; echo 0 >vanishing")
	w.sync()
	w.here("echo 1 >log; echo 1 >config; echo 1 >vanishing; echo 1 >calm")
	var uploaded bytes.Buffer
	w.tap.tamper = func(cmd *providers.Command) { cmd.Stdin = io.TeeReader(cmd.Stdin, &uploaded) }
	publication := w.publication()
	publication.Confirm = func(*source.Tree, *Step) error {
		w.here("echo more >>log; rm -f vanishing; printf -- '-----BEGIN PRIVATE %s-----\nAAAAAAAAAAAAAAAAAAAA\n' KEY >config")
		return nil
	}
	outcome := w.publish(publication)
	w.tap.tamper = nil
	w.equal("a key was uploaded", strings.Contains(uploaded.String(), "AAAAAAAA"), false)
	w.equal("set aside", len(outcome.SetAside), 0)
	sent := contents{}
	for _, file := range outcome.Tree.Files {
		sent[file.Path] = file.Version()
	}
	w.equal("the manifest", sent.paths(), []string{"calm", "log"})
	w.equal("the sandbox's files", w.contentsThere("."), sent)
}

func TestRefusingAStepOrCancellingChangesNothing(t *testing.T) {
	eachKind(t, func(w *world) {
		w.here("echo 1 >a; echo 1 >b; echo 1 >c")
		w.sync()
		w.there("echo theirs >a; rm b; touch c")
		before := w.contentsThere(".")
		refusal, publication := errors.New("no"), w.publication()
		publication.Confirm = func(_ *source.Tree, step *Step) error {
			w.equal("overwrites", step.Overwrites, []string{"a", "b"})
			return refusal
		}
		_, err := w.target.Publish(w.Context(), publication)
		w.equal("refused", errors.Is(err, refusal), true)

		w.write("big", noise(2<<20))
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		publication.Confirm, publication.Progress = nil, func(model.Progress) { cancel() }
		_, err = w.target.Publish(ctx, publication)
		w.equal("cancelled", errors.Is(err, context.Canceled), true)
		w.equal("the sandbox's files", w.contentsThere("."), before)
	})
}

func TestUnwritableAndSpecialThingsInTheWayAreReplaced(t *testing.T) {
	w := newWorld(t, kindLocal)
	w.here("mkdir d; echo 1 >d/f; echo 1 >pipe; echo 1 >hidden")
	w.sync()
	w.there("chmod 555 d; rm pipe; mkfifo pipe; echo theirs >hidden; chmod 0 hidden")
	w.here("echo 2 >d/f")
	w.equal("set aside", w.sync().SetAside, []string{"hidden", "pipe"})
	w.mirrored()
}

func TestAnOverlayRemovesAndRevertsNothing(t *testing.T) {
	w := newWorld(t, kindLocal)
	w.target = Overlay(w.box, w.box.Home())
	w.here("echo 1 >token; echo 1 >settings; echo 1 >stale")
	files := map[string]string{".agent/.env": filepath.Join(w.dir, "token"), ".agent/settings": filepath.Join(w.dir, "settings"), "stale": filepath.Join(w.dir, "stale")}
	publication := w.publication()
	publication.Scan = func([]string) (*source.Tree, error) {
		options := w.options()
		options.Files = files
		return source.Scan(t.Context(), options)
	}
	w.publish(publication)
	w.there("echo refreshed | tee ../.agent/.env >../.agent/settings")
	w.equal("changes", len(w.publish(publication).Changes), 0)
	w.here("echo 2 >settings")
	delete(files, "stale")
	w.equal("set aside", w.publish(publication).SetAside, []string{".agent/settings"})
	w.equal("files", w.there("cd ..; cat .agent/.env .agent/settings stale"), "refreshed\n2\n1\n")
}

func TestTheBaselineIsOneCommitOfTheSyncedFiles(t *testing.T) {
	w := newWorld(t, kindLocal)
	publication := w.publication()
	w.here("echo 1 >a; echo 1 >gone; echo 1 >'b c'")
	w.publish(publication)
	publication.GitBaseline = true
	w.publish(publication)
	w.there("echo built >out")
	w.here("echo 2 >a; rm gone")
	w.equal("warnings", len(w.publish(publication).Warnings), 0)
	w.equal("the repository", w.there("git rev-list --count HEAD; git ls-files; git status --short"), "1\na\nb c\n?? out\n")

	w.there("git add out; git -c user.name=A -c user.email=a@example.com commit -qm mine")
	w.here("echo 3 >a")
	w.publish(publication)
	w.equal("the sandbox's own commit", w.there("git log -1 --format=%s"), "mine\n")
}
