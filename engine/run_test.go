package engine_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/providers/local/localtest"
)

func runOf(command string) engine.RunOptions {
	return engine.RunOptions{ExecOptions: commandOf(command)}
}

func mustRun(t *testing.T, w *enginetest.World, options engine.RunOptions) engine.RunResult {
	t.Helper()
	result, err := w.Open().Run(t.Context(), options)
	if err != nil {
		t.Errorf("%s: %v", options.Command, err)
	}
	return result
}

func TestSetupRunsOnceAmongProcesses(t *testing.T) {
	enginetest.Each(t, enginetest.Extremes(), func(t *testing.T, w *enginetest.World) {
		w.Configure(`{"setup": "sleep 0.2; echo ran >>~/count"}`)
		var runs sync.WaitGroup
		for range 4 {
			runs.Go(func() {
				if log := mustRun(t, w, runOf("cat ~/count")).View.Log.Text; log != "ran\n" {
					t.Errorf("a run saw %q", log)
				}
			})
		}
		runs.Wait()
		if rows := liveRows(t, w.Open()); len(rows) != 1 || len(rows[0].Jobs) != 5 {
			t.Errorf("the runs left %+v", rows)
		}
	})
}

func TestAFailedSetupStopsTheRunAndIsRetried(t *testing.T) {
	w := onVendor(t, "local")
	w.Configure(`{"setup": "cat lockfile"}`)
	var log bytes.Buffer
	options := runOf("true")
	options.SetupOutput = &log
	if result, err := w.Open().Run(t.Context(), options); !errors.Is(err, engine.ErrSetupFailed) || result.View.Job.ID != "" || !strings.Contains(log.String(), "No such file") {
		t.Fatalf("%v, after %q", err, &log)
	}
	w.WriteFile("lockfile", "installed\n")
	log.Reset()
	mustRun(t, w, options)
	if mustRun(t, w, options); log.String() != "installed\n" {
		t.Errorf("two more runs set up with %q", &log)
	}
}

func TestRunReusesOnlyWhatIsMeantForIt(t *testing.T) {
	w := onVendor(t, "local")
	eng, created := w.Create()
	first := mustRun(t, w, runOf("true")).Sandbox
	if again := mustRun(t, w, runOf("true")).Sandbox; first.ID == created.ID || again.ID != first.ID {
		t.Errorf("create made %s, and the runs took %s and %s", created.ID, first.ID, again.ID)
	}

	disposable := runOf("true")
	disposable.Remove = true
	disposable.Started = func(model.Job) {
		if beside := mustRun(t, w, runOf("true")).Sandbox; beside.ID != first.ID {
			t.Error("a run moved into a sandbox that is to be removed")
		}
	}
	if mustRun(t, w, disposable); len(liveRows(t, eng)) != 2 {
		t.Error("--rm left a sandbox, or took another with it")
	}

	named := runOf("true")
	named.Create.Name = "other"
	if row := mustRun(t, w, named).Sandbox; row.Name != "other" {
		t.Errorf("--name ran in %s", row.Name)
	}
}

func TestRunReplacesASandboxWhoseAccountChanged(t *testing.T) {
	w := onVendor(t, "local")
	first := mustRun(t, w, runOf("true")).Sandbox
	w.AddAccount("local", `{"provider": "local", "network": "none", "hostPorts": [5432]}`)
	second := mustRun(t, w, runOf("true")).Sandbox
	w.AddAccount("local", `{"hostPorts": [5432], "network": "none", "provider": "local"}`)
	third := mustRun(t, w, runOf("true")).Sandbox
	if second.ID == first.ID || third.ID != second.ID {
		t.Errorf("the runs took %s, %s and %s", first.ID, second.ID, third.ID)
	}
	if told := strings.Join(w.Notices(), "\n"); strings.Count(told, "is replaced") != 1 {
		t.Errorf("the runs said:\n%s", told)
	}
}

func TestRunMakesTimeForItsJob(t *testing.T) {
	enginetest.Each(t, enginetest.Extremes(), func(t *testing.T, w *enginetest.World) {
		w.Configure(`{"limits": {"maxSandboxes": 1}}`)
		brief := runOf("true")
		brief.Create.Lifetime = 5 * time.Minute
		first := mustRun(t, w, brief).Sandbox
		if again := mustRun(t, w, brief).Sandbox; again.ID != first.ID || !again.Deadline().Equal(first.Deadline()) {
			t.Error("a sandbox with the lifetime that was asked for was not left as it is")
		}
		second := mustRun(t, w, runOf("true")).Sandbox
		if extends := w.Open().Capabilities(first.Ref).Extends; (second.ID == first.ID) != extends || time.Until(second.Deadline()) < 10*time.Minute {
			t.Errorf("the first run took %s, and the next %s with %s", first.ID, second.ID, second.TimeLeft(time.Now()))
		}
	})
}

func TestRunPassesOverASandboxThatVanished(t *testing.T) {
	w := onVendor(t, "local")
	first := mustRun(t, w, runOf("true")).Sandbox
	localtest.DestroyAll(w.Home)
	if second := mustRun(t, w, runOf("true")); second.Sandbox.ID == first.ID || second.View.State.Status != model.JobSucceeded {
		t.Errorf("%+v", second)
	}
}

func TestRunFindsLocalProblemsBeforeCreating(t *testing.T) {
	w := onVendor(t, "e2b")
	w.WriteFile("big", strings.Repeat("x", 2<<20))
	for want, options := range map[string]string{"maxSourceMiB": `{"envFiles": [], "maxSourceMiB": 1}`, "does not exist": `{"envFiles": [".env"]}`} {
		w.Configure(options)
		if _, err := w.Open().Run(t.Context(), runOf("true")); err == nil || !strings.Contains(err.Error(), want) || w.Emulator.Count() > 0 {
			t.Errorf("%s gave %v after %d requests", options, err, w.Emulator.Count())
		}
	}
}

func TestRunDestroysANewSandboxWhoseUploadIsDeclined(t *testing.T) {
	w := onVendor(t, "e2b")
	w.WriteFile("file", "1")
	caller := w.Caller()
	caller.Ask = func(_ context.Context, request approval.Request) (approval.Decision, error) {
		if request.Action == approval.Upload {
			return approval.Deny, nil
		}
		return approval.Once, nil
	}
	declining := w.Open().As(caller)
	for kept := range 2 {
		if _, err := declining.Run(t.Context(), runOf("true")); !errors.Is(err, approval.ErrDenied) || len(liveRows(t, declining)) != kept {
			t.Fatalf("%v, and %d sandboxes are left; want %d", err, len(liveRows(t, declining)), kept)
		}
		mustRun(t, w, runOf("true"))
		w.WriteFile("file", "changed")
	}
}

func TestWatchCancelsThePreviousRun(t *testing.T) {
	w := onVendor(t, "local")
	w.WriteFile("job.sh", "echo first; sleep 600")
	interrupt := make(chan struct{})
	var outcomes []string
	options := runOf("sh job.sh")
	options.Watch, options.Interrupt = true, interrupt
	options.Output = onOutput(func(text string) {
		switch text {
		case "first\n":
			w.WriteFile("job.sh", "echo second; sleep 600")
		case "second\n":
			close(interrupt)
		}
	})
	options.Finished = func(result engine.RunResult, err error) {
		if err != nil {
			t.Error(err)
		} else if log := result.View.Log.Text; log != "" {
			outcomes = append(outcomes, log+result.View.State.Outcome())
		}
	}
	if mustRun(t, w, options); strings.Join(outcomes, ",") != "first\ncancelled,second\ncancelled" {
		t.Errorf("%q", outcomes)
	}
}
