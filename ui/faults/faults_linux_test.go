package faults

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sandbar/engine/enginetest"
	"sandbar/providers/emulate"
)

// disturbance runs a command under a fault, given how an undisturbed run went. It
// reports whether the fault struck before the command ended.
type disturbance func(r *rig, args []string, usual sample) (result outcome, struck bool)

type sample struct {
	took     time.Duration
	requests int
}

// campaign is one kind of fault, and where it is tried.
type campaign struct {
	// percent is its share of all rounds.
	percent    int
	providers  []string
	operations []string
	setUp      func(t *testing.T, provider string) (*rig, disturbance)
}

// E2B streams a job's output, and Daytona is long-polled.
func TestKilledClient(t *testing.T) {
	t.Parallel()
	campaign{45, []string{"local", "e2b", "daytona"}, slices.Sorted(maps.Keys(operations)), plain(kill)}.run(t)
}

// Boat takes its secrets through a file. Apply calls no provider.
func TestSpoiltReplies(t *testing.T) {
	t.Parallel()
	campaign{30, []string{"e2b", "daytona", "boat"}, []string{"create", "destroy", "job", "pull", "sync"}, plain(spoil)}.run(t)
}

func plain(disturb disturbance) func(*testing.T, string) (*rig, disturbance) {
	return func(t *testing.T, provider string) (*rig, disturbance) {
		w := enginetest.New(t)
		w.Use(provider)
		return newRig(t, w), disturb
	}
}

func (c campaign) run(t *testing.T) {
	total, err := strconv.Atoi(cmp.Or(os.Getenv(roundsVariable), strconv.Itoa(usualRounds)))
	if err != nil {
		t.Fatalf("%s: %v", roundsVariable, err)
	}
	var done, struck atomic.Int64
	t.Cleanup(func() { t.Logf("%d rounds passed; the fault struck in %d", done.Load(), struck.Load()) })
	left, cases := total*c.percent/100, len(c.providers)*len(c.operations)
	for _, provider := range c.providers {
		for _, name := range c.operations {
			rounds := left / cases
			left, cases = left-rounds, cases-1
			t.Run(provider+"/"+name, func(t *testing.T) {
				t.Parallel()
				r, disturb := c.setUp(t, provider)
				usual := r.rehearse(operations[name])
				for round := range rounds {
					r.history = []string{fmt.Sprint("round ", round)}
					args, verify := operations[name](r)
					result, hit := disturb(r, args, usual)
					verify(result)
					r.checkMachine()
					if done.Add(1); hit {
						struck.Add(1)
					}
				}
			})
		}
	}
}

func (r *rig) rehearse(op operation) sample {
	requests := func() int {
		if r.Emulator == nil {
			return 0
		}
		return r.Emulator.Count()
	}
	args, verify := op(r)
	before := requests()
	result := r.run(0, args...)
	usual := sample{result.took, requests() - before}
	verify(result)
	return usual
}

func kill(r *rig, args []string, usual sample) (outcome, bool) {
	// The first fifth is the program being loaded.
	result := r.run(time.Duration(float64(usual.took)*(0.2+0.8*r.random.Float64())), args...)
	return result, result.code < 0
}

func spoil(r *rig, args []string, usual sample) (outcome, bool) {
	effects := map[string]emulate.Effect{
		"cut":                  emulate.Cut(r.random.IntN([]int{20, 400, 4000}[r.random.IntN(3)])),
		"lost":                 emulate.LoseReply,
		"dropped":              emulate.Drop,
		"delayed":              emulate.Delay(time.Duration(r.random.IntN(300)) * time.Millisecond),
		"malformed":            emulate.Malformed,
		"refused by a proxy":   emulate.Status(http.StatusBadGateway),
		"repeated":             emulate.Duplicate,
		"duplicated in flight": race,
	}
	name := slices.Sorted(maps.Keys(effects))[r.random.IntN(len(effects))]
	target := int64(1 + r.random.IntN(usual.requests))
	r.history = append(r.history, fmt.Sprintf("request %d is %s", target, name))
	var seen atomic.Int64
	defer r.Emulator.Inject(func(*http.Request) bool { return seen.Add(1) == target }, 1, effects[name])()
	return r.run(0, args...), seen.Load() >= target
}

// race serves a request and its copy at the same time.
func race(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
	body, _ := io.ReadAll(r.Body)
	serve := func(w http.ResponseWriter) {
		again := r.Clone(r.Context())
		again.Body = io.NopCloser(bytes.NewReader(body))
		vendor.ServeHTTP(w, again)
	}
	var twin sync.WaitGroup
	defer twin.Wait()
	twin.Go(func() { serve(httptest.NewRecorder()) })
	serve(w)
}
