package faults

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/records"
)

// gittermVariable makes the test binary Gitterm's stand-in, for the record that it names.
const gittermVariable = "SANDBAR_FAULT_GITTERM"

func TestTwentyProcessesOnOneRecord(t *testing.T) {
	t.Parallel()
	r := newRig(t, enginetest.New(t))
	r.share()
	ref := model.Ref{Mode: model.Direct, Provider: "local", Account: "local", ID: r.id}

	gitterm := exec.CommandContext(t.Context(), os.Args[0])
	gitterm.Env = append(os.Environ(), gittermVariable+"="+filepath.Join(r.paths.Records, records.Name(ref)+".json"))
	var said bytes.Buffer
	gitterm.Stdout, gitterm.Stderr = &said, &said
	stop, err := gitterm.StdinPipe()
	r.check(err)
	r.check(gitterm.Start())

	const clients, jobsEach = 19, 3
	var wg sync.WaitGroup
	for client := range clients {
		wg.Go(func() {
			for job := range jobsEach {
				if result := r.attempt(0, "exec", r.id, fmt.Sprintf(": %d %d", client, job)); result.code != 0 {
					t.Errorf("code %d: %s", result.code, result.stderr)
				}
			}
		})
	}
	wg.Wait()
	if err := errors.Join(stop.Close(), gitterm.Wait()); err != nil {
		t.Fatalf("%v: %s", err, &said)
	}

	record, err := records.NewStore(r.paths.Records).Load(ref)
	r.check(err)
	succeeded := map[string]bool{}
	for _, job := range record.Jobs {
		if job.Status == model.JobSucceeded {
			succeeded[job.Command] = true
		}
	}
	if len(succeeded) != clients*jobsEach || len(record.Jobs) != len(succeeded) {
		t.Errorf("%d jobs are recorded and %d succeeded, want %d", len(record.Jobs), len(succeeded), clients*jobsEach)
	}
	if updates := strings.TrimSpace(said.String()); record.Purpose != updates || updates == "0" {
		t.Errorf("Gitterm made %s updates, and the record has %s of them", updates, record.Purpose)
	}
}

// actAsGitterm counts up in the record's purpose until its input ends. It shares no
// code with the records package.
func actAsGitterm(record string) {
	var stopped atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stopped.Store(true)
	}()
	updates := 0
	for ; !stopped.Load(); updates++ {
		if err := errors.Join(lockAsGitterm(record+".lock"), countUp(record), os.Remove(record+".lock")); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		time.Sleep(5 * time.Millisecond)
	}
	fmt.Println(updates)
}

func lockAsGitterm(lock string) error {
	pid := regexp.MustCompile(`^[0-9]+$`)
	for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp); {
		file, err := os.OpenFile(lock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_, err = fmt.Fprint(file, os.Getpid())
			return errors.Join(err, file.Close())
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if content, err := os.ReadFile(lock); err == nil && !pid.Match(content) {
			return fmt.Errorf("a lock holds %q", content)
		}
		if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()) > 30*time.Second {
			_ = os.Remove(lock)
		} else {
			time.Sleep(5*time.Millisecond + rand.N(20*time.Millisecond))
		}
	}
	return errors.New("gave up waiting for the lock")
}

func countUp(record string) error {
	data, err := os.ReadFile(record)
	var fields map[string]json.RawMessage
	if err := errors.Join(err, json.Unmarshal(data, &fields)); err != nil {
		return err
	}
	count, _ := strconv.Atoi(strings.Trim(string(fields["purpose"]), `"`))
	fields["purpose"] = fmt.Appendf(nil, `"%d"`, count+1)
	data, err = json.MarshalIndent(fields, "", "  ")
	temporary := fmt.Sprintf("%s.%d.%s.tmp", record, os.Getpid(), model.RandomHex(12))
	return errors.Join(err, os.WriteFile(temporary, data, 0o600), os.Rename(temporary, record))
}
