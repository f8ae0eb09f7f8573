package local

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"sandbar/model"
	"sandbar/providers"
)

// A snapshot is an archive of a sandbox's home. It is packed and unpacked inside
// a sandbox, so that the host never follows a path that a job made.

func (p *Provider) snapshotPath(snapshotID string) string {
	return filepath.Join(p.options.Dir, "snapshots", snapshotID+".tar")
}

// SaveSnapshot implements providers.Snapshotter.
func (p *Provider) SaveSnapshot(ctx context.Context, id, _ string) (string, error) {
	f, d, err := p.find(id)
	if err != nil {
		return "", err
	}
	snapshotID := model.RandomHex(12)
	// A half-written archive lies in the sandbox's folder, and goes with it.
	archive, err := os.CreateTemp(string(f), "snapshot")
	if err != nil {
		return "", err
	}
	defer os.Remove(archive.Name())
	pack := []string{"tar -c -f - --format=posix -C", model.Quote(p.options.Home)}
	for _, path := range d.Borrowed {
		pack = append(pack, model.Quote("--exclude=."+strings.TrimPrefix(path, p.options.Home)))
	}
	// Exit 1 means only that a file changed while it was read.
	pack = append(pack, ". || [ $? = 1 ]")
	err = providers.RunChecked(ctx, p, id, "pack the home folder", providers.Command{Script: strings.Join(pack, " "), Stdout: archive})
	target := p.snapshotPath(snapshotID)
	if err := errors.Join(err, archive.Sync(), archive.Close(), os.MkdirAll(filepath.Dir(target), 0o700)); err != nil {
		return "", err
	}
	return snapshotID, os.Rename(archive.Name(), target)
}

// DeleteSnapshot implements providers.Snapshotter.
func (p *Provider) DeleteSnapshot(_ context.Context, snapshotID string) error {
	if !plainName(snapshotID) {
		return nil
	}
	return os.RemoveAll(p.snapshotPath(snapshotID))
}

func (p *Provider) openSnapshot(snapshotID string) (*os.File, error) {
	if plainName(snapshotID) {
		if archive, err := os.Open(p.snapshotPath(snapshotID)); !missing(err) {
			return archive, err
		}
	}
	return nil, providers.Errorf(providers.ErrRefused, "the snapshot %q does not exist", snapshotID)
}

func (p *Provider) restore(ctx context.Context, id string, archive io.Reader) error {
	return providers.RunChecked(ctx, p, id, "unpack the snapshot", providers.Command{
		Script: "exec tar -x -p -f - -C " + model.Quote(p.options.Home), Stdin: archive, Stdout: io.Discard,
	})
}
