package faults

import (
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"sandbar/engine"
	"sandbar/model"
)

var everything = engine.Scope{AllProjects: true, Gone: true}

// operation sets up one round. It returns the command to disturb, and the check of
// what must hold afterwards, however that ended.
type operation func(r *rig) (args []string, verify func(outcome))

var operations = map[string]operation{"create": create, "sync": syncTree, "job": startJob, "pull": pull, "apply": apply, "destroy": destroy}

func create(r *rig) ([]string, func(outcome)) {
	return []string{"create"}, func(result outcome) {
		if result.code == 0 && !slices.Contains(r.existing(), strings.TrimSpace(result.stdout)) {
			r.fail("the sandbox %s does not exist", result.stdout)
		}
		r.checkCleanup()
	}
}

func destroy(r *rig) ([]string, func(outcome)) {
	id := r.succeed("create")
	return []string{"destroy", id}, func(result outcome) {
		if result.code == 0 && slices.Contains(r.existing(), id) {
			r.fail("%s was reported destroyed, and exists", id)
		}
		r.checkCleanup()
	}
}

// checkCleanup checks that cleanup finds every sandbox, knows it for this machine's, and ends it.
func (r *rig) checkCleanup() {
	// A create whose client was killed may finish at any time, so only those that
	// were there before are owed.
	before := r.existing()
	report := r.succeed("cleanup", "--all", "--json")
	for _, id := range r.existing() {
		if slices.Contains(before, id) {
			r.fail("%s outlived cleanup:\n%s", id, report)
		}
	}
}

// share gives the rounds a synced sandbox, on the first call.
func (r *rig) share() {
	if r.id == "" {
		r.WriteFile("kept", "never edited\n")
		r.id = r.succeed("create")
		r.succeed("sync", r.id)
	}
}

// tree is the hash of each file, by its path.
type tree map[string]string

func (r *rig) localTree() tree {
	files := tree{}
	r.check(fs.WalkDir(os.DirFS(r.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(r.Dir, path))
		files[path] = model.HashText(string(data))
		return err
	}))
	return files
}

// remoteTree is the sandbox's, after a script has run there.
func (r *rig) remoteTree(script string) tree {
	files := tree{}
	for line := range strings.Lines(r.inside(script + "\nfind . -type f -exec sha256sum {} +")) {
		hash, path, _ := strings.Cut(strings.TrimSpace(line), "  ./")
		files[path] = hash
	}
	return files
}

func (r *rig) checkEqual(what string, want, got tree) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.fail("%s (-want +got):\n%s", what, diff)
	}
}

func (r *rig) somePath() string {
	return fmt.Sprintf("d%d/f %d", r.random.IntN(3), r.random.IntN(5))
}

// someSize is now and then more than one request carries.
func (r *rig) someSize() int {
	return r.random.IntN([]int{100, 100, 20_000, 900_000}[r.random.IntN(4)])
}

func syncTree(r *rig) ([]string, func(outcome)) {
	r.share()
	for range 1 + r.random.IntN(6) {
		path := r.somePath()
		if r.random.IntN(4) == 0 {
			r.check(os.RemoveAll(filepath.Join(r.Dir, path)))
			continue
		}
		content := make([]byte, r.someSize())
		for i := range content {
			content[i] = byte(r.random.Uint32())
		}
		r.WriteFile(path, string(content))
	}
	want := r.localTree()
	return []string{"sync", r.id}, func(result outcome) {
		if result.code != 0 {
			r.succeed("sync", r.id)
		}
		r.checkEqual("the sync changed the checkout", want, r.localTree())
		r.checkEqual("the sandbox differs from the checkout", want, r.remoteTree(""))
	}
}

func startJob(r *rig) ([]string, func(outcome)) {
	r.share()
	mark := model.RandomHex(8)
	command := `echo ` + mark + ` >>"$HOME/runs"; echo "a $TOKEN"; sleep 0.02; echo b; exit 7`
	return []string{"exec", r.id, "--secret-env", "TOKEN", command}, func(result outcome) {
		const log = "a [redacted]\nb\n"
		if result.code == 7 && result.stdout != log {
			r.fail("the job's log arrived as %q", result.stdout)
		} else if result.code != 7 && result.code != 125 && result.code >= 0 {
			r.fail("the job's exit code arrived as %d", result.code)
		}
		listing, err := r.Open().List(everything)
		r.check(err)
		recorded := slices.DeleteFunc(slices.Clone(listing.Rows[0].Jobs), func(job model.Job) bool { return job.Command != command })
		for _, job := range recorded {
			// This waits for a job that runs, and buries one that has not started.
			r.succeed("cancel", r.id, job.ID)
		}
		// The brackets keep the search from finding itself.
		found := r.inside(`grep -rlsD skip '[` + secret[:1] + `]` + secret[1:] + `' "$HOME"; cat "$HOME/runs" 2>/dev/null; true`)
		switch runs := strings.Count(found, mark); {
		case strings.Contains(found, "/"):
			r.fail("the secret is on the sandbox's disk:\n%s", found)
		case runs > 1 || runs > len(recorded) || result.code == 7 && runs == 0:
			r.fail("the job ran %d times, and is recorded %d times", runs, len(recorded))
		}
	}
}

func (r *rig) writeInside(path string) string {
	return fmt.Sprintf("mkdir -p %s; head -c %d /dev/urandom >'%s'\n", filepath.Dir(path), 1+r.someSize(), path)
}

func pull(r *rig) ([]string, func(outcome)) {
	r.share()
	r.succeed("sync", r.id)
	script := "rm -f '" + r.somePath() + "'\n"
	for range 1 + r.random.IntN(6) {
		script += r.writeInside(r.somePath())
	}
	return r.arrives([]string{"pull", r.id}, r.remoteTree(script))
}

func apply(r *rig) ([]string, func(outcome)) {
	r.share()
	r.succeed("sync", r.id)
	target := r.somePath()
	r.inside(r.writeInside("/tmp/made"))
	var artifact model.Artifact
	r.check(json.Unmarshal([]byte(r.succeed("artifact", r.id, "/tmp/made", "--json")), &artifact))
	want := r.localTree()
	want[target] = artifact.SHA256
	return r.arrives([]string{"apply", r.id, artifact.LocalPath, target}, want)
}

// arrives checks a command that brings the checkout to the wanted tree.
func (r *rig) arrives(args []string, want tree) ([]string, func(outcome)) {
	before := r.localTree()
	return args, func(result outcome) {
		after := r.localTree()
		for _, path := range slices.Concat(slices.Collect(maps.Keys(after)), slices.Collect(maps.Keys(before))) {
			// A kill may fall between naming a whole file and renaming it.
			whole := result.code < 0 && filepath.Base(path) == model.IncomingName && slices.Contains(slices.Collect(maps.Values(want)), after[path])
			if after[path] != before[path] && after[path] != want[path] && !whole {
				r.fail("%s is neither as it was nor as it is to be", path)
			}
		}
		if result.code != 0 {
			r.succeed(args...)
		}
		r.checkEqual("the checkout is not as it is to be", want, r.localTree())
		if left, _ := filepath.Glob(filepath.Join(r.paths.Cache, "sandboxes", "*", "downloads", "*")); len(left) > 0 {
			r.fail("downloads were left behind: %v", left)
		}
	}
}
