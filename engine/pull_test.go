package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model"
)

func (w *syncWorld) offers(want ...string) {
	w.t.Helper()
	changes, err := w.eng.Incoming(w.t.Context(), w.ref)
	w.check(err)
	var got []string
	for _, change := range changes {
		got = append(got, fmt.Sprint(change.Kind, " ", change.Path, map[bool]string{true: " aside"}[change.SetAside], map[bool]string{true: " conflict"}[change.Conflict]))
	}
	w.equal("incoming", got, want)
}

func (w *syncWorld) pull(paths ...string) []engine.Pulled {
	w.t.Helper()
	pulled, err := w.eng.Pull(w.t.Context(), w.ref, engine.PullOptions{Paths: paths})
	w.check(err)
	return pulled
}

func (w *syncWorld) mode(name string) os.FileMode {
	info, err := os.Lstat(filepath.Join(w.Dir, name))
	w.check(err)
	return info.Mode()
}

func TestPullBringsHomeEveryKindOfChange(t *testing.T) {
	enginetest.Each(t, enginetest.Extremes(), func(t *testing.T, world *enginetest.World) {
		w := newSyncWorld(t, world, "edited", "both", "removed", "kept", "script", "dir/f", "file", "touched")
		w.WriteFile(".gitignore", "node_modules\n*.log\n")
		w.check(os.Chmod(filepath.Join(w.Dir, "edited"), 0o600))
		w.sync()
		w.sh(`echo 2 | tee edited >both; rm -r removed kept dir file; chmod +x script; touch touched; echo 2 >dir; mkdir -p file new/a/b/c/d new/node_modules/x
			touch file/f 'new/a/b/c/d/-e \f' new/node_modules/x/y new/x.log .env; ln -s edited link`)
		w.WriteFile("both", "ours\n")
		w.WriteFile("kept", "ours\n")
		w.offers("modified both conflict", "added dir", "removed dir/f", "modified edited", "removed file", "added file/f", "removed kept conflict",
			"added link", `added new/a/b/c/d/-e \f`, "removed removed", "modified script")
		diff, err := w.eng.Diff(t.Context(), w.ref, "edited", "script")
		w.check(err)
		w.equal("diff", diff, "diff --git a/edited b/edited\n--- a/edited\n+++ b/edited\n@@ -1 +1 @@\n-1\n+2\ndiff --git a/script b/script\nold mode 100644\nnew mode 100755\n")

		w.denied = approval.Apply
		_, err = w.eng.Pull(t.Context(), w.ref, engine.PullOptions{})
		w.fails(err, "Apply 11 changes")
		w.equal("after a denial", w.read("edited"), "1\n")
		w.denied = ""
		w.equal("pulled", len(w.pull("new")), 1)
		w.equal("saved as", w.pull()[0].SavedAs, "both.sandbox")
		for name, want := range map[string]string{"edited": "2\n", "both": "ours\n", "both.sandbox": "2\n", "removed": "absent", "kept": "ours\n", "dir": "2\n", "file/f": "", "link": "2\n"} {
			w.equal(name, w.read(name), want)
		}
		w.equal("modes", []os.FileMode{w.mode("edited"), w.mode("script") & 0o100}, []os.FileMode{0o600, 0o100})
		w.offers()

		// What was pulled is the new common ground, before any sync.
		w.sh("echo 3 >edited")
		w.offers("modified edited")
		w.pull()
		w.WriteFile("edited", "4\n")
		w.equal("set aside", len(w.sync().SetAside), 0)
		w.offers()
	})
}

func TestPullLeavesOutFoldersThatIgnoreThemselves(t *testing.T) {
	w := localSyncWorld(t, "kept")
	w.sync()
	w.sh(`for cache in .venv new/a/.cache 'new/a/b/- [x]'; do
			mkdir -p "$cache/a/b/c/d"; printf '# Made by a tool.\n*\n' >"$cache/.gitignore"; touch "$cache/f" "$cache/a/b/c/d/f"
		done
		mkdir logs .venv2; printf '*\n!.gitignore\n' >logs/.gitignore; touch new/a/f .venv2/f`)
	w.offers("added .venv2/f", "added logs/.gitignore", "added new/a/f")
}

func TestWhatASyncSetAsideIsOfferedOnce(t *testing.T) {
	w := localSyncWorld(t, "lock", "both")
	w.sync()
	w.sh("echo first >lock")
	w.sync()
	w.sh("echo theirs | tee lock >both")
	w.WriteFile("both", "ours\n")
	w.equal("set aside", w.sync().SetAside, []string{"both", "lock"})
	w.offers("modified both aside conflict", "modified lock aside")
	w.pull()
	w.equal("files", w.read("lock")+w.read("both")+w.read("both.sandbox"), "theirs\nours\ntheirs\n")
	w.WriteFile("lock", "later\n")
	w.offers()
}

func TestPullNeverLeavesTheCheckout(t *testing.T) {
	w := localSyncWorld(t, "a")
	w.sync()
	outside := t.TempDir()
	w.check(os.Symlink(outside, filepath.Join(w.Dir, "out")))
	w.sh("mkdir -p out .git/hooks .GIT; touch out/f .git/hooks/pre-commit .GIT/config good; ln -s /etc/passwd abs; ln -s .git/config inner")
	pulled, err := w.eng.Pull(t.Context(), w.ref, engine.PullOptions{})
	for _, want := range []string{"abs was not pulled: it is a link to /etc/passwd", "inner was not pulled", "out/f was not pulled: out: it is not a real folder"} {
		w.fails(err, want)
	}
	escaped, _ := os.ReadDir(outside)
	w.equal("outcome", []any{len(pulled), pulled[0].Path, len(escaped), w.read(".git/hooks/pre-commit")}, []any{1, "good", 0, "absent"})
	_, err = w.eng.Pull(t.Context(), w.ref, engine.PullOptions{Paths: []string{"../a"}})
	w.fails(err, "has no change at ../a")
}

func (w *syncWorld) download(pattern string) (artifacts []model.Artifact, names string) {
	w.t.Helper()
	artifacts, err := w.eng.FetchArtifacts(w.t.Context(), w.ref, engine.ArtifactOptions{Path: pattern})
	w.check(err)
	for _, artifact := range artifacts {
		data, err := os.ReadFile(artifact.LocalPath)
		w.check(err)
		w.equal("the staged file", filepath.Base(artifact.LocalPath), model.HashText(string(data))[:12]+"-"+filepath.Base(artifact.RemotePath))
		names += " " + strings.TrimPrefix(artifact.RemotePath, "/home/user/project/")
	}
	return artifacts, strings.TrimSpace(names)
}

func TestArtifactsAreFilesFoldersOrGlobs(t *testing.T) {
	enginetest.Each(t, enginetest.Extremes(), func(t *testing.T, world *enginetest.World) {
		w := newSyncWorld(t, world)
		w.sh("mkdir -p out/deep '[x]/y'; echo 1 >out/a.xml; echo 2 >out/deep/b.xml; echo 3 >'[x]/y/[id].js'; head -c 5000000 /dev/urandom >/tmp/big; ln -s /tmp/big latest")
		for pattern, want := range map[string]string{
			"out": "out/a.xml out/deep/b.xml", "out/*.xml": "out/a.xml", "**/b.*": "out/deep/b.xml",
			"[x]": "[x]/y/[id].js", `\[x]/y`: "[x]/y/[id].js", "latest": "latest",
		} {
			_, names := w.download(pattern)
			w.equal(pattern, names, want)
		}
		_, err := w.eng.FetchArtifacts(t.Context(), w.ref, engine.ArtifactOptions{Path: "out/*.txt"})
		w.fails(err, "no such file in the sandbox")
		w.Configure(`{"maxSourceMiB": 1}`)
		_, err = w.eng.FetchArtifacts(t.Context(), w.ref, engine.ArtifactOptions{Path: "/tmp/big"})
		w.fails(err, "over the limit of 1 MiB")
	})
}

func TestAnArtifactReplacesOnlyWhatItsJobSaw(t *testing.T) {
	w := localSyncWorld(t, "same", "edited", "dist/old", "secret.pem")
	w.WriteFile(".gitignore", "dist\n")
	w.check(os.Symlink("same", filepath.Join(w.Dir, "link")))
	w.check(os.Symlink("dist", filepath.Join(w.Dir, "linked")))
	w.sync()
	w.sh("echo built >tool; chmod +x tool")
	artifacts, _ := w.download("tool")
	w.WriteFile("edited", "2\n")
	w.sync()
	apply := func(target string) error {
		_, err := w.eng.ApplyArtifact(t.Context(), w.ref, artifacts[0].LocalPath, target)
		return err
	}
	for target, want := range map[string]string{
		"edited": "is not as it was", "secret.pem": "is not as it was", "link": "not a regular file", "dist": "not a regular file",
		"linked/f": "not a real folder", "../f": "not a path inside", ".git/config": "not a path inside", "/tmp/f": "not a path inside",
	} {
		w.fails(apply(target), want)
	}
	for _, target := range []string{"same", "bin/new", "dist/old"} {
		w.check(apply(target))
		w.equal(target, []any{w.read(target), w.mode(target) & 0o100}, []any{"built\n", os.FileMode(0o100)})
	}
	w.equal("the last question", strings.Contains(w.asked[len(w.asked)-1].Question, "an ignored file"), true)

	w.WriteFile(artifacts[0].LocalPath, "tampered")
	w.fails(apply("other"), "no longer has its recorded hash")
	w.equal("leftovers", strings.Contains(w.Git("status", "--short"), "sandbar"), false)
}
