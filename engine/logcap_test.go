package engine_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"sandbar/engine/enginetest"
	"sandbar/engine/jobs"
)

func TestTheCopyOfALogStopsAtItsLimit(t *testing.T) {
	t.Parallel()
	b := newWorkbench(t, enginetest.New(t))
	// Holes stand in for a log that has been followed almost to the limit.
	const followed = jobs.MaxCopy - 5
	job := b.start(`until [ -e /tmp/go ]; do sleep 0.02; done; echo 0123456789`)
	b.exec(`truncate -s ` + strconv.Itoa(followed) + ` ~/.gitterm/jobs/` + job.ID + `/output.log; touch /tmp/go`)
	copyPath := b.eng.JobLogPath(b.ref, job.ID)
	if err := os.Truncate(copyPath, followed); err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	view, err := b.eng.FollowJob(t.Context(), b.ref, job.ID, followed, &output)
	if err != nil || output.String() != "0123456789\n" || !strings.HasSuffix(view.Log.Text, "0123456789\n") {
		t.Errorf("followed %q, to the end %q: %v", output.String(), view.Log.Text, err)
	}
	if info, err := os.Stat(copyPath); err != nil || info.Size() != jobs.MaxCopy {
		t.Errorf("the copy is %+v: %v", info, err)
	}
}
