package main

import (
	"fmt"
	"path/filepath"
	"time"

	"sandbar/model"
	"sandbar/records"
)

func init() { groups["records"] = measureRecords }

// sampleRecord is a running sandbox of Gitterm's, in the user's checkout.
func (u *user) sampleRecord(n, jobs int) model.Sandbox {
	now := time.Now()
	record := model.Sandbox{
		Name: fmt.Sprint("sandbox-", n), Purpose: "integration tests", Project: model.NullString(u.dir),
		CreatedAt: model.At(now.Add(-time.Duration(n) * time.Second)), ExpiresAt: model.At(now.Add(time.Hour)),
		Mode: model.Direct, Provider: "e2b", Account: "team", ID: fmt.Sprintf("i%020d", n),
		State: model.Running,
	}
	digest := model.HashText(record.ID)
	for range jobs {
		record.Jobs = append(record.Jobs, model.Job{
			ID: model.NewJobID(), Command: "npm test -- --grep checkout", Cwd: "/home/user/project",
			SnapshotID: model.NullString("snap_" + digest[:16]), SnapshotDigest: model.NullString(digest), SnapshotRoot: record.Project,
			Status: model.JobSucceeded, ExitCode: new(0), StartedAt: record.CreatedAt, FinishedAt: record.CreatedAt, TimeoutMs: 600_000,
		})
	}
	return record
}

// withRecords returns a user who has that many live sandboxes of two jobs each.
func (l *lab) withRecords(count int) *user {
	u := l.user(l.generatedTree(20))
	dir := u.engine().Paths().Records
	for n := range count {
		record := u.sampleRecord(n, 2)
		writeFile(filepath.Join(dir, records.Name(record.Ref)+".json"), must(records.Encode(record)))
	}
	return u
}

func measureRecords(l *lab) {
	u := l.withRecords(100)
	bare := l.program("sandbar/bench/programs/noadapters")
	times := race(10*l.runs, nil, u.doing("--version"), func() { output(u.start(bare, "--version")) }, u.doing("status"))
	bound("What linking every adapter adds to `--version`", milliseconds(times[0]-times[1]), 10, " ms")
	compare("`sandbar status`, 100 records", times[2], "`--version`", times[0], 2)

	times = race(l.runs, nil, l.withRecords(10_000).doing("list", "--offline"), l.withRecords(1000).doing("list", "--offline"))
	compare("`sandbar list --offline`, 10,000 records", times[0], "1,000 records", times[1], tenfoldLimit)

	times = race(l.runs, nil, l.withJobs(2000).doing("exec", "true"), l.withJobs(200).doing("exec", "true"))
	compare("`sandbar exec true` after 2,000 jobs", times[0], "200 jobs", times[1], tenfoldLimit)

	u = l.withJobs(0)
	// The lines are of one length, so that ten times as many are ten times the log.
	const tenMillion, oneMillion = "seq 10000001 20000000", "seq 10000001 11000000"
	times = race(l.runs, nil, u.doing("exec", tenMillion), u.doing("exec", oneMillion))
	compare("Following ten million lines", times[0], "one million", times[1], tenfoldLimit)
	bound("Its peak memory", u.peakMB("exec", tenMillion), peakLimitMB, " MB")
}

func (l *lab) withJobs(count int) *user {
	u := l.user(l.generatedTree(20))
	eng, ref := u.create()
	must(records.NewStore(eng.Paths().Records).Update(ref, func(record *model.Sandbox) error {
		record.Jobs = u.sampleRecord(0, count).Jobs
		return nil
	}))
	return u
}
