package opencomputer

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"sandbar/providers"
)

const (
	clockSkew = 30 * time.Second
	// createLimit is how long the service may work on a create after losing its client.
	createLimit = 2 * time.Minute
	// claimKept is how long the sandbox of an unanswered create may take to be listed.
	claimKept = time.Hour
)

// claim is a create, from before its request until its sandbox has been tagged.
// Tags take a second request, so in between only this file leads to the sandbox.
type claim struct {
	Tags   providers.LabelSet `json:"tags"`
	Public bool               `json:"public"`
	Sent   time.Time          `json:"sent"`
	// SandboxID is known once the reply has come.
	SandboxID string `json:"sandboxId,omitzero"`

	file string
	// underway means that its process is still at work on it.
	underway bool
}

// stake writes a claim, and marks it as underway until release.
func (a *adapter) stake(spec providers.Spec) (made claim, release func(), err error) {
	made = claim{
		Tags: spec.LabelSet(a.account, 0), Public: spec.PublicPreviews, Sent: time.Now(),
		file: filepath.Join(a.claimsDir, spec.Token+".json"),
	}
	lock := made.lock()
	if err = os.MkdirAll(a.claimsDir, 0o700); err == nil {
		err = lock.Lock()
	}
	if err == nil {
		err = made.save()
	}
	release = func() {
		_ = os.Remove(lock.Path())
		_ = lock.Close()
	}
	if err != nil {
		release()
		return made, nil, fmt.Errorf("note the create before making it: %w", err)
	}
	return made, release, nil
}

func (c claim) lock() *flock.Flock { return flock.New(c.file + ".lock") }

func (c claim) save() error {
	data, err := json.Marshal(c)
	if err == nil {
		err = os.WriteFile(c.file+".new", data, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(c.file+".new", c.file)
}

func (c claim) drop() {
	_ = os.Remove(c.file)
	_ = os.Remove(c.lock().Path())
}

// proves reports a sandbox that is certainly this create's.
func (c claim) proves(row sandbox) bool {
	return c.SandboxID == row.ID || row.Metadata[providers.TokenLabel] == c.Tags[providers.TokenLabel]
}

// suspects reports an unmarked sandbox that may be this create's. The hosted
// service shows nothing that could settle it, short of running a command there.
func (c claim) suspects(row sandbox) bool {
	return c.SandboxID == "" && len(row.Tags)+len(row.Metadata) == 0 &&
		row.StartedAt.After(c.Sent.Add(-clockSkew)) && row.StartedAt.Before(c.Sent.Add(createLimit))
}

type claimList []claim

func (a *adapter) claims() (claimList, error) {
	entries, err := os.ReadDir(a.claimsDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var list claimList
	for _, entry := range entries {
		made := claim{file: filepath.Join(a.claimsDir, entry.Name())}
		if filepath.Ext(made.file) != ".json" {
			continue
		}
		lock := flock.New(made.lock().Path(), flock.SetFlag(os.O_RDONLY))
		free, lockErr := lock.TryRLock()
		_ = lock.Close()
		made.underway = lockErr == nil && !free
		data, err := os.ReadFile(made.file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil || json.Unmarshal(data, &made) != nil || made.Tags[providers.TokenLabel] == "" {
			return nil, fmt.Errorf("cannot read %s, which notes an unfinished create: check for a sandbox without tags at OpenComputer, then delete it", made.file)
		}
		list = append(list, made)
	}
	return list, err
}

// suspect reports a sandbox that an interrupted create may have left.
func (list claimList) suspect(row sandbox) bool {
	return slices.ContainsFunc(list, func(c claim) bool { return !c.underway && c.suspects(row) })
}

// awaited reports a sandbox that a create of this machine may be about to tag.
func (list claimList) awaited(row sandbox) bool {
	return slices.ContainsFunc(list, func(c claim) bool { return c.underway && (c.proves(row) || c.suspects(row)) })
}
