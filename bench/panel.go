package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/records"
)

func init() { groups["panel"] = measurePanel }

// gittermPoll is the mean wait for Gitterm's sidebar, which re-reads every 3 s.
const gittermPoll = 1500 * time.Millisecond

func measurePanel(l *lab) {
	u, layered, many := l.withRecords(1000), l.withRecords(1000), l.withRecords(10_000)
	writeFile(filepath.Join(layered.home, ".config/sandbar/config.jsonc"), []byte(`{"settings": {"tunnelPorts": [3000], "cpuCores": 2}}`))
	empty := l.program("sandbar/bench/programs/emptytea")
	var frames [4][]time.Duration
	for range 2 * l.runs {
		frames[0] = append(frames[0], l.firstFrame(u.start(empty), "empty"))
		for i, who := range []*user{u, layered, many} {
			frames[i+1] = append(frames[i+1], l.firstFrame(who.command(), "sandbox-0"))
		}
	}
	first := percentile(frames[1], 50)
	compare("First frame, 1,000 records", first, "an empty Bubble Tea program", percentile(frames[0], 50), 2)
	compare("The same with layered settings", percentile(frames[2], 50), "without", first, 1.1)
	compare("First frame, 10,000 records", percentile(frames[3], 50), "1,000 records", first, tenfoldLimit)

	s := l.openPanel(u, "sandbox-0")
	store := records.NewStore(u.engine().Paths().Records)
	var delays []time.Duration
	for n := range 60 {
		time.Sleep(50*time.Millisecond + rand.N(100*time.Millisecond))
		name := fmt.Sprint("renamed-", n)
		delays = append(delays, timed(func() {
			must(store.Update(u.sampleRecord(0, 0).Ref, func(record *model.Sandbox) error {
				record.Name = name
				return nil
			}))
			s.await(name, true)
		}))
	}
	compare("Record change to screen, 95th percentile", percentile(delays, 95), "Gitterm's poll, on average", gittermPoll, 1.0/30)
	s.close()

	l.measureIdleAndTail()
}

func (l *lab) firstFrame(cmd *exec.Cmd, text string) time.Duration {
	s := l.openScreen(cmd)
	defer s.close()
	return timed(func() {
		s.start()
		s.await(text, true)
	})
}

func (l *lab) openPanel(u *user, text string) *screen {
	s := l.openScreen(u.command())
	s.start()
	s.await(text, true)
	return s
}

func (l *lab) measureIdleAndTail() {
	u := l.user(l.generatedTree(20))
	eng, ref := u.create()
	s := l.openPanel(u, filepath.Base(u.dir))
	const idle = 35 * time.Second
	time.Sleep(3 * time.Second)
	before := s.cpuTime()
	time.Sleep(idle)
	bound("Left open: share of a core", 100*float64(s.cpuTime()-before)/float64(idle), 0.3, "%")
	bound("Left open: memory", s.memoryMB("VmRSS"), 50, " MB")

	const chatter = `for i in $(seq 100); do seq -f "line %.0f of some test output" 10000; sleep 0.05; done; echo the "$((1+1))" end`
	must(eng.StartJob(l.ctx, ref, engine.JobOptions{Command: chatter}))
	s.await("0 of some test output", true)
	var answers []time.Duration
	for n := 0; !strings.Contains(s.text(), "the 2 end"); n++ {
		typed := fmt.Sprint("zq", n)
		answers = append(answers, timed(func() {
			s.press(":" + typed)
			s.await(typed, true)
		}))
		s.press("\x1b")
		s.await(typed, false)
		time.Sleep(rand.N(50 * time.Millisecond))
	}
	bound("Tailing a million lines: a key's answer, 95th percentile", milliseconds(percentile(answers, 95)), 50, " ms")
	bound("Tailing a million lines: peak memory", s.memoryMB("VmHWM"), noTarget, " MB")
}

// cpuTime adds up the scheduler's figures, which are finer than the clock ticks in stat.
func (s *screen) cpuTime() (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.cmd.Process.Pid))) {
		var running time.Duration
		must(fmt.Sscan(string(must(os.ReadFile(path))), &running))
		total += running
	}
	return total
}

func (s *screen) memoryMB(field string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)) * 1024 / 1e6
}
