package faults

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/records"
	"sandbar/ui/uitest"
)

const (
	seedVariable   = "SANDBAR_FAULT_SEED"
	roundsVariable = "SANDBAR_FAULT_ROUNDS"
	// binaryVariable spares a test that runs again in a namespace a second build.
	binaryVariable = "SANDBAR_FAULT_BINARY"

	usualRounds = 100
	secret      = "hunter2-of-the-fault-tests"
	// hangLimit is for a command that will never end, and no measure of speed.
	hangLimit = 2 * time.Minute
)

func TestMain(m *testing.M) {
	if record := os.Getenv(gittermVariable); record != "" {
		actAsGitterm(record)
		return
	}
	if os.Getenv(seedVariable) == "" {
		// The usual run is the same each time; a longer one explores.
		seed := 1
		if os.Getenv(roundsVariable) != "" {
			seed = rand.IntN(1e9)
		}
		_ = os.Setenv(seedVariable, strconv.Itoa(seed))
	}
	fmt.Printf("%s=%s\n", seedVariable, os.Getenv(seedVariable))
	uitest.Main(m)
}

func binary(t *testing.T) string {
	t.Helper()
	if built := os.Getenv(binaryVariable); built != "" {
		return built
	}
	return uitest.Binary(t)
}

// rig is one user's machine, on which the program is run.
type rig struct {
	*enginetest.World
	*testing.T
	random *rand.Rand
	paths  records.Paths
	// id is the sandbox that the rounds share, if they do.
	id string
	// history says what has been done in this round, for a failure's message.
	history []string
}

func newRig(t *testing.T, w *enginetest.World) *rig {
	t.Helper()
	w.Setenv("TOKEN", secret)
	w.Configure(`{"limits":{"maxSandboxes":8}}`)
	seed := fnv.New64()
	fmt.Fprint(seed, os.Getenv(seedVariable), t.Name())
	r := &rig{World: w, T: t, random: rand.New(rand.NewPCG(seed.Sum64(), 0))}
	var err error
	r.paths, err = records.Locate(w.Getenv)
	r.check(err)
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.fail("%v", err)
	}
}

func (r *rig) fail(format string, args ...any) {
	r.Helper()
	r.Fatalf("%s\nwith %s=%s, after:\n%s", fmt.Sprintf(format, args...), seedVariable, os.Getenv(seedVariable), strings.Join(r.history, "\n"))
}

// outcome is how one run of the program ended. Its code is -1 after a kill.
type outcome struct {
	code           int
	stdout, stderr string
	took           time.Duration
}

// attempt runs the program, and kills it after that long unless that is zero. It is
// safe for concurrent use.
func (r *rig) attempt(killAfter time.Duration, args ...string) outcome {
	ctx, cancel := context.WithTimeout(r.Context(), cmp.Or(killAfter, hangLimit))
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, binary(r.T), append([]string{"--yes"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = r.Dir, r.Environ(), &stdout, &stderr
	begun := time.Now()
	_ = cmd.Run()
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String(), time.Since(begun)}
}

// run is attempt, with the checks that hold for any run.
func (r *rig) run(killAfter time.Duration, args ...string) outcome {
	r.Helper()
	result := r.attempt(killAfter, args...)
	r.history = append(r.history, fmt.Sprintf("$ sandbar %.200s: code %d in %s\n%.600s", strings.Join(args, " "), result.code, result.took, result.stderr))
	switch {
	case killAfter == 0 && result.code < 0:
		r.fail("the command hung")
	case strings.Contains(result.stderr, "goroutine "):
		r.fail("the command crashed:\n%s", result.stderr)
	}
	r.checkNoSecret("the output", []byte(result.stdout+result.stderr))
	return result
}

func (r *rig) succeed(args ...string) string {
	r.Helper()
	result := r.run(0, args...)
	if result.code != 0 {
		r.fail("a command without a fault failed, having printed %q", result.stdout)
	}
	return strings.TrimSpace(result.stdout)
}

// inside runs a script in the shared sandbox.
func (r *rig) inside(script string) string {
	r.Helper()
	return r.succeed("exec", r.id, script)
}

func (r *rig) checkNoSecret(where string, data []byte) {
	r.Helper()
	secrets := []model.Secret{secret}
	if r.Emulator != nil {
		account := r.Emulator.Account(r.Emulator.URL)
		secrets = append(append(secrets, account.Key), account.Secrets...)
	}
	for _, value := range secrets {
		if value != "" && bytes.Contains(data, []byte(value.Reveal())) {
			r.fail("a secret or a key is in %s", where)
		}
	}
}

// checkMachine checks that every record is whole, and that no file holds a secret.
func (r *rig) checkMachine() {
	r.Helper()
	if listing, err := r.Open().List(everything); err != nil || len(listing.Problems) > 0 {
		r.fail("the records cannot be read: %v %v", err, listing.Problems)
	}
	_ = filepath.WalkDir(r.Home, func(path string, entry fs.DirEntry, err error) error {
		if path == r.paths.Config {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			r.checkNoSecret(path, data)
		}
		return nil
	})
}

// existing lists the sandboxes that there really are.
func (r *rig) existing() []string {
	if r.Emulator != nil {
		return r.Emulator.IDs()
	}
	described, err := filepath.Glob(filepath.Join(r.localDir(), "sandboxes", "*", "sandbox.json"))
	r.check(err)
	for i, path := range described {
		described[i] = filepath.Base(filepath.Dir(path))
	}
	return described
}

func (r *rig) localDir() string { return filepath.Join(r.paths.State, "local") }
