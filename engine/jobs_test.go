package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

// workbench is a sandbox to run jobs in.
type workbench struct {
	*enginetest.World
	t   *testing.T
	eng *engine.Engine
	ref model.Ref
}

func newWorkbench(t *testing.T, w *enginetest.World) workbench {
	t.Helper()
	eng, row := w.Create()
	return workbench{w, t, eng, row.Ref}
}

func commandOf(command string) engine.ExecOptions {
	return engine.ExecOptions{Command: command}
}

func (b workbench) exec(command string) model.JobView {
	b.t.Helper()
	view, err := b.eng.Exec(b.t.Context(), b.ref, commandOf(command))
	if err != nil {
		b.t.Fatalf("%s: %v", command, err)
	}
	return view
}

func (b workbench) start(command string) model.Job {
	b.t.Helper()
	job, err := b.eng.StartJob(b.t.Context(), b.ref, engine.JobOptions{Command: command})
	if err != nil {
		b.t.Fatalf("%s: %v", command, err)
	}
	return job
}

func (b workbench) jobs() model.Table[model.Job] {
	b.t.Helper()
	row, err := b.eng.Row(b.ref)
	if err != nil {
		b.t.Fatal(err)
	}
	return row.Jobs
}

// onOutput calls itself for each write.
type onOutput func(text string)

func (f onOutput) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

const untilGo = "until [ -e go ]; do sleep 0.02; done; "

func numberLines(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintln(&lines, i+1)
	}
	return lines.String()
}

func TestJobsOnEveryProvider(t *testing.T) {
	enginetest.Each(t, slices.Concat(enginetest.Extremes(), enginetest.Remotes()), func(t *testing.T, w *enginetest.World) {
		b := newWorkbench(t, w)
		var output bytes.Buffer
		options := commandOf(`printf 'a\377\000\n'; ` + untilGo + "seq 20000; exit 3")
		release := sync.OnceFunc(func() { b.exec("touch go") })
		options.Output = onOutput(func(text string) { output.WriteString(text); release() })
		view, err := b.eng.Exec(t.Context(), b.ref, options)
		if want := "a\xff\x00\n" + numberLines(20000); err != nil || view.State.Outcome() != "exit 3" || output.String() != want {
			t.Fatalf("%s after %d bytes of %d: %v", view.State.Outcome(), output.Len(), len(want), err)
		}
		if job := b.jobs()[0]; job.Status != model.JobFailed || *job.ExitCode != 3 || job.FinishedAt.Before(job.StartedAt.Time) {
			t.Errorf("the record has %+v", job)
		}

		if view, err = b.eng.CancelJob(t.Context(), b.ref, b.start("sleep 600").ID); err != nil || view.State.Status != model.JobCancelled {
			t.Errorf("cancelling gave %+v, %v", view.State, err)
		}

		w.Setenv("TOKEN", "hunter2-token")
		options = commandOf(`echo "is $TOKEN"`)
		options.SecretEnv = []string{"TOKEN"}
		view, err = b.eng.Exec(t.Context(), b.ref, options)
		if b.eng.Capabilities(b.ref).Secrets == providers.SecretsRefused {
			if !errors.Is(err, remote.ErrNoSecrets) || len(b.jobs()) != 3 {
				t.Errorf("a secret was not refused up front: %v", err)
			}
		} else if err != nil || view.Log.Text != "is [redacted]\n" || !slices.Equal(view.Job.SecretNames, options.SecretEnv) {
			t.Errorf("a secret gave %+v, %v", view, err)
		}
		_ = filepath.WalkDir(w.Home, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("hunter2")) {
					t.Errorf("the secret is in %s", path)
				}
			}
			return nil
		})
	})
}

func TestAWarmJobIsOneRequest(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "e2b"))
	before := b.Emulator.Count()
	view := b.exec("sleep 0.2; echo hi")
	if _, err := b.eng.ReadJob(t.Context(), b.ref, view.Job.ID, engine.ReadOptions{}); err != nil || b.Emulator.Count()-before != 1 {
		t.Errorf("running and reading took %d requests: %v", b.Emulator.Count()-before, err)
	}
}

func TestAJobSurvivesFaultyReplies(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "e2b"))
	for name, fault := range map[string]emulate.Effect{
		"lost": emulate.LoseReply, "duplicated": emulate.Duplicate, "dropped": emulate.Drop, "cut": emulate.Cut(9000),
		"malformed": emulate.Malformed, "failed": emulate.Status(http.StatusInternalServerError),
	} {
		remove := b.Emulator.Inject(emulate.Path("/Start"), 2, fault)
		var output bytes.Buffer
		options := commandOf("echo ran >>" + name + "; for i in 0 1 2 3; do seq ${i}001 $((i + 1))000; sleep 0.02; done; cat " + name)
		options.Output = &output
		view, err := b.eng.Exec(t.Context(), b.ref, options)
		if remove(); err != nil || view.State.Status != model.JobSucceeded || output.String() != numberLines(4000)+"ran\n" {
			t.Errorf("%s: %s after %d bytes, %v", name, view.State.Outcome(), output.Len(), err)
		}
	}

	recorded := len(b.jobs())
	b.Emulator.Inject(nil, emulate.Always, emulate.Status(http.StatusUnauthorized))
	if _, err := b.eng.Exec(t.Context(), b.ref, commandOf("true")); err == nil || len(b.jobs()) != recorded {
		t.Errorf("a refused start gave %v, or stayed in the record", err)
	}
}

func TestAJobMayKillItsFollower(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "local"))
	view := b.exec(`until group=$(cat /proc/[0-9]*/stat 2>/dev/null | sed -n 's/.*(tail) . [0-9]* \([0-9]*\) .*/\1/p') && [ -n "$group" ]; do :; done
		echo before; kill -TERM -$group; echo after`)
	if view.State.Status != model.JobSucceeded || view.Log.Text != "before\nafter\n" {
		t.Errorf("%+v", view)
	}
}

func TestFollowersShareOneCopy(t *testing.T) {
	enginetest.Each(t, enginetest.Extremes(), func(t *testing.T, w *enginetest.World) {
		b := newWorkbench(t, w)
		job, want := b.start("echo 1; "+untilGo+"seq 2 300000"), numberLines(300000)
		var followers sync.WaitGroup
		for _, offset := range []int64{0, 1, 100_000} {
			followers.Go(func() {
				var output bytes.Buffer
				if _, err := w.Open().FollowJob(t.Context(), b.ref, job.ID, offset, &output); err != nil || output.String() != want[offset:] {
					t.Errorf("from %d: %d bytes, %v", offset, output.Len(), err)
				}
			})
		}
		b.exec("touch go")
		var size int64
		if _, err := b.eng.MirrorJob(t.Context(), b.ref, job.ID, func(n int64) { size = n }); err != nil || size != int64(len(want)) {
			t.Errorf("the mirror ended at %d: %v", size, err)
		}
		followers.Wait()

		if _, err := b.eng.Destroy(t.Context(), b.ref); err != nil {
			t.Fatal(err)
		}
		offset := int64(2)
		view, err := b.eng.ReadJob(t.Context(), b.ref, job.ID, engine.ReadOptions{Offset: &offset, Limit: 4})
		if copied, _ := os.ReadFile(b.eng.JobLogPath(b.ref, job.ID)); err != nil || view.Log.Text != "2\n3\n" || string(copied) != want {
			t.Errorf("after the destroy: %+v, %v, and %d bytes in the copy", view.Log, err, len(copied))
		}
	})
}

func TestReadingALongLogFetchesOnlyItsPart(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "local"))
	job := b.start("seq 400000; touch done; sleep 600")
	b.exec("until [ -e done ]; do sleep 0.02; done")
	for text := ""; text != "399999\n400000\n"; {
		view, err := b.eng.ReadJob(t.Context(), b.ref, job.ID, engine.ReadOptions{Limit: 14})
		if text = view.Log.Text; err != nil || !view.State.ProcessAlive || !view.Log.Truncated {
			t.Fatalf("%+v, %v", view, err)
		}
	}
	if info, err := os.Stat(b.eng.JobLogPath(b.ref, job.ID)); err != nil || info.Size() > 0 {
		t.Errorf("the whole log was fetched: %v", err)
	}
}

func TestWaitsEndWithTheJobOrLeaveItRunning(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "local"))
	options := commandOf(untilGo + "echo late")
	options.Wait = time.Nanosecond
	view, err := b.eng.Exec(t.Context(), b.ref, options)
	if err != nil || view.State.Status != model.JobRunning {
		t.Fatalf("%+v, %v", view, err)
	}
	b.start("sleep 0.1; touch go")
	if view, err = b.eng.ReadJob(t.Context(), b.ref, view.Job.ID, engine.ReadOptions{Wait: time.Hour}); err != nil || view.Log.Text != "late\n" {
		t.Errorf("%+v, %v", view, err)
	}
}

func TestASandboxThatEndsLeavesTheResultUnknown(t *testing.T) {
	enginetest.Each(t, []string{"local", "e2b"}, func(t *testing.T, w *enginetest.World) {
		b := newWorkbench(t, w)
		options := commandOf("echo up; sleep 600")
		var destroying sync.WaitGroup
		options.Output = onOutput(func(string) { destroying.Go(func() { _, _ = w.Open().Destroy(t.Context(), b.ref) }) })
		_, err := b.eng.Exec(t.Context(), b.ref, options)
		if destroying.Wait(); !errors.Is(err, engine.ErrGone) || !strings.Contains(err.Error(), "is unknown") {
			t.Fatal(err)
		}
		if view, err := b.eng.ReadJob(t.Context(), b.ref, "", engine.ReadOptions{}); err != nil || view.State.Status != model.JobLost || view.Log.Text != "up\n" {
			t.Errorf("%+v, %v", view, err)
		}
	})
}

func TestLookingAtJobsResumesNothing(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "e2b"))
	job := b.start("sleep 600")
	if _, err := b.eng.Pause(t.Context(), b.ref); err != nil {
		t.Fatal(err)
	}
	_, followErr := b.eng.MirrorJob(t.Context(), b.ref, job.ID, nil)
	view, readErr := b.eng.ReadJob(t.Context(), b.ref, job.ID, engine.ReadOptions{})
	if row, _ := b.eng.Row(b.ref); !errors.Is(followErr, engine.ErrPaused) || readErr != nil || view.State.Status != model.JobRunning || row.State != model.Paused {
		t.Errorf("following: %v; reading: %+v, %v; the sandbox is %s", followErr, view.State, readErr, row.State)
	}
}

func TestAFollowerDoesNotUndoAPause(t *testing.T) {
	enginetest.Each(t, []string{"e2b", "exedev", "opencomputer"}, func(t *testing.T, w *enginetest.World) {
		b := newWorkbench(t, w)
		options := commandOf("while echo up; do sleep 0.1; done")
		var pausing sync.WaitGroup
		var once sync.Once
		options.Output = onOutput(func(string) { once.Do(func() { pausing.Go(func() { _, _ = w.Open().Pause(t.Context(), b.ref) }) }) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := b.eng.Exec(ctx, b.ref, options)
		pausing.Wait()
		if row, _ := b.eng.Row(b.ref); !errors.Is(err, engine.ErrPaused) || row.State != model.Paused {
			t.Errorf("the sandbox is %s: %v", row.State, err)
		}
	})
}

func TestDestroyingKeepsWhatNobodyHasRead(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "local"))
	job := b.start("seq 300000; exit 5")
	b.exec("until [ -s ~/.gitterm/jobs/" + job.ID + "/exit ]; do sleep 0.02; done")
	if _, err := b.eng.Destroy(t.Context(), b.ref); err != nil {
		t.Fatal(err)
	}
	if view, err := b.eng.ReadJob(t.Context(), b.ref, job.ID, engine.ReadOptions{Limit: 7}); err != nil || view.State.Outcome() != "exit 5" || view.Log.Text != "300000\n" {
		t.Errorf("%+v, %v", view, err)
	}
}

func TestReconciling(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "e2b"))
	for _, command := range []string{"true", "exit 4", "kill -KILL $PPID", "sleep 600"} {
		b.start(command)
	}
	var outcomes []string
	for !slices.Equal(outcomes, []string{"exit 0", "exit 4", "lost", "running"}) {
		before := b.Emulator.Count()
		if _, err := b.eng.ReconcileJobs(t.Context(), b.ref, false); err != nil || b.Emulator.Count()-before != 1 {
			t.Fatalf("%d requests: %v", b.Emulator.Count()-before, err)
		}
		outcomes = nil
		for _, job := range b.jobs() {
			outcomes = append(outcomes, job.State().Outcome())
		}
	}
}

func TestAJobWhoseClientEndsBeforeStartingItIsBuried(t *testing.T) {
	b := newWorkbench(t, enginetest.New(t))
	reconcile := func() []model.Job { return testenv.Must(b.eng.ReconcileJobs(t.Context(), b.ref, true)) }
	abandon := func() {
		options := commandOf("touch ran")
		options.Started = func(model.Job) {
			if ended := reconcile(); len(ended) > 0 {
				t.Errorf("a job whose client is starting it is %s", ended[0].Status)
			}
			runtime.Goexit()
		}
		var client sync.WaitGroup
		client.Go(func() { _, _ = b.eng.Exec(t.Context(), b.ref, options) })
		client.Wait()
	}
	abandon()
	if ended := reconcile(); len(ended) != 1 || ended[0].Status != model.JobCancelled {
		t.Errorf("reconciling ended %+v", ended)
	}
	abandon()
	view := testenv.Must(b.eng.ReadJob(t.Context(), b.ref, "", engine.ReadOptions{}))
	if view.State.Status != model.JobCancelled || !strings.Contains(view.Log.Text, "never started") {
		t.Errorf("it is %s, with %q", view.State.Status, view.Log.Text)
	}
	if b.exec("test ! -e ran").State.Status != model.JobSucceeded {
		t.Error("it ran")
	}
	if marks, _ := filepath.Glob(filepath.Join(b.eng.Paths().SandboxState(b.ref), "launching-*")); len(marks) > 0 {
		t.Errorf("%v stayed", marks)
	}
}

func TestAnIdleSandboxIsNotKeptAwakeUnasked(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "opencomputer"))
	b.start("sleep 600")
	before := b.Emulator.Count()
	_, reconcileErr := b.eng.ReconcileJobs(t.Context(), b.ref, false)
	_, portsErr := b.eng.ListeningPorts(t.Context(), b.ref, false)
	health, healthErr := b.eng.PreviewHealth(t.Context(), b.ref, 3000, false)
	if err := errors.Join(reconcileErr, portsErr, healthErr); err != nil || health.State != model.NotChecked || b.Emulator.Count() > before {
		t.Errorf("%d requests, and %+v: %v", b.Emulator.Count()-before, health, err)
	}
}

func TestAJobIsCheckedBeforeItIsRecorded(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "e2b"))
	b.Setenv("TOKEN", "hunter2")
	var asked []approval.Action
	agent := b.eng.As(engine.Caller{Origin: model.FromMCP, Ask: func(_ context.Context, request approval.Request) (approval.Decision, error) {
		if asked = append(asked, request.Action); request.Action == approval.Secret {
			return approval.Deny, nil
		}
		return approval.Once, nil
	}})
	before := b.Emulator.Count()
	for want, options := range map[string]engine.JobOptions{
		"is empty":             {Command: " \n"},
		"NUL":                  {Command: "a\x00"},
		"limits.maxJobMinutes": {Command: "true", Timeout: 31 * time.Minute},
		"KEY=VALUE":            {Command: "true", Env: []string{"A"}},
		"not a variable name":  {Command: "true", Env: []string{"$(a)=b"}},
		"UNSET is not set":     {Command: "true", SecretEnv: []string{"UNSET"}},
		"not by its value":     {Command: "true", SecretEnv: []string{"TOKEN=hunter2"}},
		"not approved":         {Command: "true", SecretEnv: []string{"TOKEN"}},
	} {
		if _, err := agent.StartJob(t.Context(), b.ref, options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gave %v", options, err)
		}
	}
	if len(b.jobs()) > 0 || b.Emulator.Count() > before || !slices.Equal(asked, []approval.Action{approval.Exec, approval.Secret}) {
		t.Errorf("%d jobs and %d requests, after asking %v", len(b.jobs()), b.Emulator.Count()-before, asked)
	}
}
