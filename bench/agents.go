package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"sandbar/engine/enginetest/agenttest"
)

func init() { groups["agents"] = measureAgents }

// measureAgents uses a stand-in agent that ends at once, so that all of a run's time
// but the stand-in's own is sandbar's, the way out included.
func measureAgents(l *lab) {
	u := l.user(l.freshTree(500))
	tools := l.folder()
	u.env["PATH"] = must(agenttest.WriteStandIns(tools)) + ":" + u.env["PATH"]
	u.env["OPENCODE_SANDBOX_AGENT"] = "pi"
	setup := filepath.Join(u.home, ".config/agents-sandbox")
	writeFile(filepath.Join(setup, "pi/settings.json"), []byte(`{"theme":"dark"}`))
	writeFile(filepath.Join(setup, "env.secret"), []byte("KEY=value@api.example.com\n"))
	u.sandbar("agent", "build")

	run, reset := u.doing("agent", "run", "--", "--version"), u.doing("agent", "volume", "reset")
	alone := percentile(race(l.runs, nil, func() { l.run("", filepath.Join(tools, "lib/agent.sh"), "--version") }), 50)
	run()
	for _, c := range []struct {
		state   string
		prepare func()
	}{{"a running sandbox", nil}, {"a stopped sandbox", u.doing("agent", "stop")}, {"a new sandbox, 500 files", reset}} {
		bound("What `agent run` adds, in "+c.state, milliseconds(race(l.runs, c.prepare, run)[0]-alone), 300, " ms")
	}

	// Each round mirrors the same files to a new place, so that all of them are sent.
	skills := filepath.Join(setup, "pi", "skills-0")
	for i := range 2000 {
		writeFile(filepath.Join(skills, fmt.Sprintf("skill-%d/%d.md", i/10, i)), []byte(strings.Repeat(fmt.Sprintln("line", i), 200)))
	}
	run()
	round := 0
	move := func() {
		round++
		next := filepath.Join(setup, "pi", fmt.Sprint("skills-", round))
		l.run("", "mv", skills, next)
		skills = next
	}
	times := race(l.runs, move, run, func() { l.run("", "cp", "-a", skills, filepath.Join(tools, fmt.Sprint("copy-", round))) })
	run()
	unchanged := race(l.runs, nil, run)[0]
	l.run("", "rm", "-r", skills)
	run()
	compare("Provisioning 2,000 mirrored files, over a start without them", times[0]-race(l.runs, nil, run)[0], "`cp -a`", times[1], 2)
	bound("What `agent run` adds with those files unchanged", milliseconds(unchanged-alone), 300, " ms")
}
