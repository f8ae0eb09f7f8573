package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"sandbar/engine/source"
	"sandbar/model"
)

const (
	// wasteLimit is the most that is uploaded on the guess that the sandbox is as
	// it was left. Above it, a request that asks first costs less than a wrong guess.
	wasteLimit, wasteLimitHere = 1 << 20, 128 << 20
	// headStartLimit is how old a search for drift may be when its archive arrives.
	headStartLimit = 5 * time.Second
	maxRequests    = 12
	maxScans       = 6
)

// Publication says what to publish.
type Publication struct {
	// Base is called once, while the tree is scanned.
	Base func() Base
	// Scan returns the tree. It is called again when files change under the
	// upload, with those of them that it should freeze.
	Scan func(freeze []string) (*source.Tree, error)
	// Recall returns the files that had a digest, when another client has
	// published and this machine has its manifest. It may be nil.
	Recall func(digest string) []model.File
	// Confirm is called before each request that could change files, and stops the
	// sync with its error. It may be nil.
	Confirm func(*source.Tree, *Step) error
	// Progress may be nil.
	Progress    func(model.Progress)
	GitBaseline bool
}

// Outcome is a publication that the sandbox has verified and applied.
type Outcome struct {
	Tree     *source.Tree
	Changes  []model.Change
	SetAside []string
	Warnings []string
}

type publisher struct {
	Publication
	target Target
	tree   *source.Tree
	base   Base
	view   view
	// lagging are the versions that stayed in place of files that were skipped.
	lagging map[string]model.Version
	// generation names the folder for what is set aside. Later ones sort later.
	generation string
	codec      codec
	// whole is set once assembling a file from pieces has failed.
	whole   bool
	waiting *request
	outcome Outcome
}

// Publish makes the target equal the tree. That takes one request when the change
// is small and the sandbox has left the synced files alone.
func (t Target) Publish(ctx context.Context, publication Publication) (Outcome, error) {
	p := &publisher{Publication: publication, target: t, lagging: map[string]model.Version{}, codec: withGzip}
	if p.Progress == nil {
		p.Progress = func(model.Progress) {}
	}
	if caps := t.box.Client.Capabilities; caps.OnThisMachine && caps.StreamsInput {
		// The sandbox looks for drift while this side is still scanning.
		p.codec = plain
		p.waiting = t.start(ctx, p.codec, true, p.GitBaseline)
	}
	defer p.dropWaiting()

	var recalling sync.WaitGroup
	recalling.Go(func() { p.base = p.Base() })
	var freeze []string
	for scans := 1; ; scans++ {
		var err error
		p.tree, err = p.Scan(freeze)
		if recalling.Wait(); err != nil {
			return Outcome{}, err
		}
		p.view = view{token: tokenFor(p.base.Digest), owned: p.base.Files}
		skipped, err := p.converge(ctx)
		if err != nil || len(skipped) == 0 {
			p.outcome.Tree, p.outcome.SetAside = p.tree, union(p.outcome.SetAside)
			return p.outcome, err
		}
		if scans == maxScans {
			return Outcome{}, fmt.Errorf("files keep changing while they are read (%s): sync again once they rest, or exclude them", source.Sample(skipped))
		}
		freeze = append(freeze, skipped...)
		p.advanceBase(skipped)
	}
}

// advanceBase notes that the tree was published, apart from the skipped files.
func (p *publisher) advanceBase(skipped []string) {
	held := p.view.holdings(p.tree.Files)
	for _, path := range skipped {
		p.lagging[path] = model.VersionAt(held, path)
	}
	p.base = Base{Digest: p.tree.Digest, Files: p.tree.Files}
	if p.target.overlay {
		// An overlay looks for no drift, so it must know what it has not sent.
		p.base.Files = slices.DeleteFunc(slices.Clone(p.tree.Files), func(file model.File) bool { return slices.Contains(skipped, file.Path) })
	}
}

// converge publishes one scan of the tree, and returns the files that it skipped.
func (p *publisher) converge(ctx context.Context) (skipped []string, err error) {
	for range maxRequests {
		mode, step := p.next()
		if p.Confirm != nil && (mode == strict || mode == force) {
			if err := p.Confirm(p.tree, step); err != nil {
				return nil, err
			}
		}
		p.generation = fmt.Sprintf("%016x", time.Now().UnixNano())
		r, err := p.open(ctx, mode).finish(step.bytes(), func(w io.Writer) (err error) {
			skipped, err = p.writePayload(w, mode, step)
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case r.has("done"):
			p.record(step, r)
			return skipped, nil
		case r.has("corrupt") && p.whole:
			return nil, errors.New("the files that arrived do not match their hashes, so none was applied: check the sandbox's free space, and sync again")
		case r.has("corrupt"):
			p.whole = true
		default:
			if err := p.learn(r, step); err != nil {
				return nil, err
			}
		}
	}
	return nil, errors.New("another client keeps syncing to this sandbox: stop it, and sync again")
}

// next chooses the request that the view calls for.
func (p *publisher) next() (mode, *Step) {
	if p.view.foreign && p.view.seen == nil {
		return survey, &Step{touched: union(pathsOf(p.view.owned), pathsOf(p.tree.Files))}
	}
	step := p.plan()
	switch {
	case p.view.seen != nil:
		return force, step
	case p.base.Digest == p.tree.Digest && len(step.Changes) == 0:
		return check, step
	case step.bytes() > p.wasteLimit():
		return survey, &Step{touched: step.touched}
	}
	return strict, step
}

func (p *publisher) wasteLimit() int64 {
	if p.target.box.Client.Capabilities.OnThisMachine {
		return wasteLimitHere
	}
	return wasteLimit
}

func (p *publisher) open(ctx context.Context, mode mode) *request {
	if waiting := p.waiting; waiting != nil && time.Since(waiting.started) < headStartLimit {
		p.waiting = nil
		return waiting
	}
	p.dropWaiting()
	return p.target.start(ctx, p.codec, mode != force && !p.view.foreign, p.GitBaseline)
}

func (p *publisher) dropWaiting() {
	if p.waiting != nil {
		p.waiting.abandon()
		p.waiting = nil
	}
}

// learn corrects the view from a reply that applied nothing.
func (p *publisher) learn(r reply, step *Step) error {
	token, err := r.token()
	if err != nil || !r.has("end") {
		return errMalformed
	}
	if r.has("zstd") && p.codec == withGzip {
		p.codec = withZstd
	}
	if r.has("stale") {
		p.view = view{token: token, foreign: true}
		for _, path := range union(r.paths("stale")) {
			p.view.owned = append(p.view.owned, model.File{Path: path})
		}
		return nil
	}
	if err := p.view.absorb(r, step.touched); err != nil {
		return err
	}
	if p.view.foreign {
		p.findBase()
	}
	return nil
}

// findBase works out what another client published, in order to tell its files
// from the sandbox's own changes. Failing that, every doubtful file is set aside.
func (p *publisher) findBase() {
	digest, _, _ := strings.Cut(p.view.token, ".")
	if digest == p.base.Digest {
		return
	}
	held := model.Manifest{Files: p.view.holdings(nil)}
	held.Seal()
	p.base = Base{Digest: digest}
	if held.Digest == digest {
		p.base.Files = held.Files
	} else if p.Recall != nil && model.IsDigest(digest) {
		p.base.Files = p.Recall(digest)
	}
}

func (p *publisher) record(step *Step, r reply) {
	changes := slices.Concat(p.outcome.Changes, step.Changes)
	slices.SortStableFunc(changes, func(a, b model.Change) int { return strings.Compare(a.Path, b.Path) })
	p.outcome.Changes = slices.CompactFunc(changes, func(a, b model.Change) bool { return a.Path == b.Path })
	p.outcome.SetAside = append(p.outcome.SetAside, r.paths("aside")...)
	if r.has("baseline") {
		p.outcome.Warnings = []string{"gitBaseline could not be applied: " + model.Printable(strings.Join(r["baseline"], " ")) + "."}
	}
}
