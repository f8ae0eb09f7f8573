package mirror

import (
	"context"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sandbar/engine/remote"
	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/local/localtest"
)

// world is a checkout and a real sandbox, with what a client remembers of them.
type world struct {
	*testing.T
	dir, home string
	box       remote.Box
	target    Target
	base      Base
	tap       *tap
}

// tap counts what reaches a provider, and can tamper with it.
type tap struct {
	providers.Provider
	runs, sent atomic.Int64
	tamper     func(*providers.Command)
}

func (t *tap) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	t.runs.Add(1)
	if cmd.Stdin != nil {
		cmd.Stdin = io.TeeReader(cmd.Stdin, t)
	}
	if t.tamper != nil {
		t.tamper(&cmd)
	}
	return t.Provider.Run(ctx, id, cmd)
}

func (t *tap) Write(p []byte) (int, error) {
	t.sent.Add(int64(len(p)))
	return len(p), nil
}

// The kinds of provider: remote streams as local does, but is sent compressed uploads.
const kindLocal, kindRemote, kindRestricted = "local", "remote", "restricted"

func newWorld(t *testing.T, kind string) *world {
	t.Parallel()
	provider := localtest.New(t)
	root, err := filepath.EvalSymlinks(t.TempDir())
	w := &world{T: t, dir: filepath.Join(root, "shop"), home: root, tap: &tap{Provider: provider}}
	w.check(err)
	caps := provider.Capabilities()
	if caps.OnThisMachine = kind == kindLocal; kind == kindRestricted {
		w.tap.Provider, caps = localtest.Restricted(provider), localtest.Capabilities()
	}
	client := providers.NewClient(w.tap, caps)
	info, err := client.Create(t.Context(), providers.Spec{Token: model.RandomHex(12), Workload: providers.WorkloadJobs, Lifetime: 10 * time.Minute})
	w.check(err)
	w.box = remote.Box{Client: client, ID: info.ID}
	w.target = Project(w.box)
	w.check(os.Mkdir(w.dir, 0o755))
	w.here("git init -q")
	return w
}

func eachKind(t *testing.T, test func(w *world)) {
	t.Parallel()
	for _, kind := range []string{kindLocal, kindRestricted} {
		t.Run(kind, func(t *testing.T) { test(newWorld(t, kind)) })
	}
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// here runs a script in the checkout, and there runs one in the sandbox's project.
func (w *world) here(script string) {
	w.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = w.dir, []string{"HOME=" + w.home, "PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (w *world) there(script string) string {
	w.Helper()
	output, err := w.box.Output(w.Context(), remote.Script{Text: remote.Call(`set -e; [ -d "$1" ] || mkdir "$1"; cd "$1"`+"\n"+script, w.box.Project())}, 16<<20)
	w.check(err)
	return string(output)
}

func (w *world) write(name string, content []byte) {
	w.check(os.WriteFile(filepath.Join(w.dir, name), content, 0o644))
}

func (w *world) options() source.Options {
	return source.Options{Root: w.dir, CacheDir: filepath.Join(w.home, "cache"), MaxBytes: 1 << 30, Getenv: func(string) string { return w.home }}
}

func (w *world) publication() Publication {
	return Publication{
		Base: func() Base { return w.base },
		Scan: func(freeze []string) (*source.Tree, error) {
			options := w.options()
			options.Freeze = freeze
			return source.Scan(w.Context(), options)
		},
	}
}

func (w *world) publish(publication Publication) Outcome {
	w.Helper()
	w.tap.runs.Store(0)
	w.tap.sent.Store(0)
	outcome, err := w.target.Publish(w.Context(), publication)
	w.check(err)
	w.check(outcome.Tree.Remember(w.Context()))
	w.base = Base{Digest: outcome.Tree.Digest, Files: outcome.Tree.Files}
	return outcome
}

func (w *world) sync() Outcome {
	w.Helper()
	return w.publish(w.publication())
}

// contents is a tree as the test sees it, with no help from the code under test.
type contents map[string]model.Version

const listScript = `find . -path ./.git -prune -o -type l -printf '%P\0symlink\0%l\0' -o -type f \( -perm /111 -printf '%P\0executable\0\0' -o -printf '%P\0file\0\0' \)
printf '\1'; find . -path ./.git -prune -o -type f -exec sha256sum -z {} +`

func (w *world) contentsThere(dir string) contents {
	listing, sums, _ := strings.Cut(w.there("mkdir -p "+dir+"; cd "+dir+"\n"+listScript), "\x01")
	found := contents{}
	for fields := strings.Split(listing, "\x00"); len(fields) >= 3; fields = fields[3:] {
		found[fields[0]] = model.Version{Kind: model.FileKind(fields[1]), SHA256: model.HashText(fields[2])}
	}
	for line := range strings.SplitSeq(sums, "\x00") {
		if hash, name, ok := strings.Cut(line, "  ./"); ok {
			found[name] = model.Version{Kind: found[name].Kind, SHA256: hash}
		}
	}
	return found
}

func (w *world) contentsHere() contents {
	found := contents{}
	w.check(filepath.Walk(w.dir, func(path string, info os.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			if err == nil && info.Name() == ".git" {
				return filepath.SkipDir
			}
			return err
		}
		text, err := os.Readlink(path)
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			text = string(data)
		}
		found[path[len(w.dir)+1:]] = model.Version{Kind: model.KindOf(info.Mode()), SHA256: model.HashText(text)}
		return err
	}))
	return found
}

func (c contents) paths() []string { return slices.Sorted(maps.Keys(c)) }

// mirrored checks that the sandbox holds the checkout and nothing else, and what
// Gitterm would read.
func (w *world) mirrored() {
	w.Helper()
	w.equal("the sandbox's files", w.contentsThere("."), w.contentsHere())
	w.leftTidy()
}

func (w *world) leftTidy() {
	w.Helper()
	var want strings.Builder
	for _, path := range w.contentsHere().paths() {
		want.WriteString(path + "\n")
	}
	want.WriteString(w.base.Digest + "current.digest\ncurrent.files\n")
	w.equal("Gitterm's files", w.there("cd ../.gitterm/source; cat current.files current.digest; ls -A; find ../../.sandbar/sync -name 'work.*'"), want.String())
}

func (w *world) edits() []Edit {
	w.Helper()
	filter, err := source.NewFilter(w.options())
	w.check(err)
	edits, _, err := w.target.Edits(w.Context(), Enquiry{
		Base:   w.base,
		Recall: func(string) []model.File { return nil },
		Keep:   func(paths []string) ([]string, error) { return filter.Keep(w.Context(), paths) },
	})
	w.check(err)
	return edits
}
