package docker

import (
	"context"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/dustin/go-humanize"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"sandbar/model"
	"sandbar/providers"
)

// snapshotPrefix and a snapshot's id make its image's name. No registry has it.
const snapshotPrefix = "localhost/sandbar-snapshot:"

// imageFor returns the image to start from, once the engine has it.
func (p *provider) imageFor(ctx context.Context, spec providers.Spec) (string, error) {
	if spec.Dockerfile != "" && spec.Snapshot == "" {
		return p.build(ctx, spec.Dockerfile, spec.Progress)
	}
	image := p.Image
	noSnapshot := providers.Errorf(providers.ErrRefused, "the snapshot %q does not exist", spec.Snapshot)
	if spec.Snapshot != "" {
		if image = snapshotPrefix + spec.Snapshot; !validID(spec.Snapshot) {
			return "", noSnapshot
		}
	}
	_, err := p.engine.ImageInspect(ctx, image)
	switch {
	case !errdefs.IsNotFound(err):
		return image, p.classify(ctx, err)
	case spec.Snapshot != "":
		return "", noSnapshot
	}
	if err := p.pull(ctx, image, spec.Progress); err != nil {
		return "", p.classify(ctx, fmt.Errorf("pull %s: %w. Check the account's image; for one that needs a login, run `docker pull %[1]s` first", image, err))
	}
	return image, nil
}

func (p *provider) pull(ctx context.Context, image string, report func(string)) error {
	if report == nil {
		report = func(string) {}
	}
	report("pulling " + image)
	stream, err := p.engine.ImagePull(ctx, image, client.ImagePullOptions{})
	if err != nil {
		return err
	}
	defer stream.Close()
	layers, last := download{}, ""
	for message, err := range stream.JSONMessages(ctx) {
		if err != nil {
			return err
		}
		if message.Error != nil {
			return message.Error
		}
		if progress := layers.advance(message); progress != "" && progress != last {
			last = progress
			report("pulling " + image + ": " + progress)
		}
	}
	return nil
}

// download is the progress of each layer of an image.
type download map[string]jsonstream.Progress

// advance takes in one message, and describes the whole download if it has moved.
func (d download) advance(message jsonstream.Message) string {
	switch {
	case message.Status == "Downloading" && message.Progress != nil:
		d[message.ID] = *message.Progress
	case message.Status == "Download complete":
		d[message.ID] = jsonstream.Progress{Current: d[message.ID].Total, Total: d[message.ID].Total}
	default:
		return ""
	}
	var done, total int64
	for _, layer := range d {
		done, total = done+layer.Current, total+layer.Total
	}
	if total <= 0 {
		return ""
	}
	// Steps of a twentieth keep a log that is not a terminal short.
	return fmt.Sprintf("%d%% of %s", done*20/total*5, humanize.IBytes(uint64(total)))
}

// SaveSnapshot implements providers.Snapshotter. Variables given to scripts are
// not part of a container, and so not of its image.
func (p *provider) SaveSnapshot(ctx context.Context, id, _ string) (string, error) {
	if _, err := p.running(ctx, id); err != nil {
		return "", err
	}
	snapshotID := model.RandomHex(idLength)
	// Podman refuses a request without a configuration.
	options := client.ContainerCommitOptions{Reference: snapshotPrefix + snapshotID, Config: &container.Config{}}
	if _, err := p.engine.ContainerCommit(ctx, id, options); err != nil {
		return "", p.explain(ctx, id, err)
	}
	return snapshotID, nil
}

// DeleteSnapshot implements providers.Snapshotter. It never forces: Podman would
// remove the sandboxes that were made from the image.
func (p *provider) DeleteSnapshot(ctx context.Context, snapshotID string) error {
	if !validID(snapshotID) {
		return providers.Errorf(providers.ErrRefused, "%q is not a snapshot that sandbar saved", snapshotID)
	}
	_, err := p.engine.ImageRemove(ctx, snapshotPrefix+snapshotID, client.ImageRemoveOptions{PruneChildren: true})
	switch {
	case errdefs.IsNotFound(err):
		return nil
	case errdefs.IsConflict(err):
		return providers.Errorf(providers.ErrRefused, "a sandbox made from the snapshot still exists; destroy that first")
	}
	return p.classify(ctx, err)
}
