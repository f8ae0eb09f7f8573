package engine

import (
	"context"
	"fmt"
	"time"

	"sandbar/engine/source"
	"sandbar/model"
)

// Staleness is how the files that a job ran on differ from the working tree.
type Staleness struct {
	// Stale means that the job's result says nothing sure of the working tree.
	Stale bool
	// Why is a sentence for the caller, or "" when the two are equal.
	Why string
}

// WithStaleness gets a job's view, and compares the files that the job ran on with
// the working tree. The scan runs meanwhile, and again after a wait so long that a
// second one adds little.
func (e *Engine) WithStaleness(ctx context.Context, get func() (model.JobView, error)) (model.JobView, Staleness, error) {
	if !e.checkout.IsGit {
		view, err := get()
		return view, Staleness{}, err
	}
	var scan *Scan
	var scanErr error
	begun, scanned := time.Now(), make(chan struct{})
	go func() {
		defer close(scanned)
		scan, scanErr = e.ScanCheckout(ctx)
	}()
	view, err := get()
	<-scanned
	switch job := view.Job; {
	case err != nil:
		return view, Staleness{}, err
	case job.SnapshotDigest == "":
		return view, Staleness{true, "nothing had been synced when this job started, so it did not run on the local files"}, nil
	case job.SnapshotRoot != "" && string(job.SnapshotRoot) != e.checkout.Root:
		return view, Staleness{true, fmt.Sprintf("this job ran on the files of another checkout, %s", job.SnapshotRoot)}, nil
	case scanErr == nil && time.Since(scan.at) > min(scanFreshFor, 10*scan.at.Sub(begun)):
		scan, scanErr = e.ScanCheckout(ctx)
	}
	if scanErr != nil {
		return view, Staleness{true, fmt.Sprintf("the local files could not be compared with those that this job ran on (%v)", scanErr)}, nil
	}
	return view, e.staleness(view.Job, scan.tree), nil
}

func (e *Engine) staleness(job model.Job, tree *source.Tree) Staleness {
	if string(job.SnapshotDigest) == tree.Digest {
		return Staleness{}
	}
	const since = "changed since the sync that this job ran on"
	var changed []string
	if manifest, err := e.store.LoadManifest(string(job.SnapshotID), e.checkout.Root); err == nil {
		for _, change := range model.Diff(manifest.Files, tree.Files) {
			changed = append(changed, change.Path)
		}
	}
	if len(changed) == 0 {
		return Staleness{true, "local files " + since}
	}
	return Staleness{true, fmt.Sprintf("%s %s (%s)", model.Count(len(changed), "local file"), since, source.Sample(changed))}
}
