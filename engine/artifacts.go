package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbar/engine/approval"
	"sandbar/engine/mirror"
	"sandbar/engine/receive"
	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/records"
)

// maxArtifacts bounds one download, since each file is listed in the record.
const maxArtifacts = 2000

// ArtifactOptions says what to download.
type ArtifactOptions struct {
	// JobID is "" for the latest job.
	JobID string
	// Path is a file, a folder or a glob: absolute, or relative to Cwd, which
	// defaults to the project.
	Path, Cwd string
	// MaxBytes, when positive, is a lower limit on the whole download than maxSourceMiB.
	MaxBytes int64
	Progress func(model.Progress)
}

// FetchArtifacts downloads files into local staging, and records them.
func (e *Engine) FetchArtifacts(ctx context.Context, ref model.Ref, options ArtifactOptions) ([]model.Artifact, error) {
	if options.Path == "" {
		return nil, errors.New("the path is empty: name a file, a folder or a glob")
	}
	sandbox, err := e.attach(ctx, ref, acting)
	if err != nil {
		return nil, err
	}
	job, err := FindJob(sandbox.Row, options.JobID)
	if err != nil {
		return nil, err
	}
	if options.Cwd != "" && !path.IsAbs(options.Path) {
		options.Path = path.Join(escapeGlob(options.Cwd), options.Path)
	}
	files, err := mirror.Project(sandbox.box).Find(ctx, options.Path, maxArtifacts)
	if err != nil {
		return nil, err
	}
	copies, cleanUp, err := e.fetch(ctx, sandbox, files, options.MaxBytes, options.Progress)
	if err != nil {
		return nil, err
	}
	defer cleanUp()
	staging := filepath.Join(e.paths.Artifacts, folderName(string(ref.Mode)+"-"+ref.Account), folderName(ref.ID))
	if err := os.MkdirAll(staging, 0o700); err != nil {
		return nil, err
	}
	artifacts := make([]model.Artifact, len(files))
	for i, file := range files {
		const longestName = 240
		name := path.Base(file.Path)
		artifacts[i] = model.Artifact{
			LocalPath:  filepath.Join(staging, file.SHA256[:12]+"-"+strings.ToValidUTF8(name[max(0, len(name)-longestName):], "_")),
			RemotePath: file.Path, SHA256: file.SHA256, Bytes: file.Size, JobID: job.ID, FetchedAt: model.At(time.Now()),
		}
		if err := os.Rename(copies[i], artifacts[i].LocalPath); err != nil {
			return nil, err
		}
	}
	_, err = e.store.Update(ref, func(record *model.Sandbox) error {
		for _, artifact := range artifacts {
			record.Artifacts.Put(artifact)
		}
		return nil
	})
	return artifacts, err
}

// folderName is Gitterm's, unless that would leave the staging folder.
func folderName(name string) string {
	if filepath.IsLocal(name) && name == filepath.Base(name) {
		return name
	}
	return "_" + records.Sanitize(name)
}

// Applied is an artifact that was written into the checkout, in Gitterm's shape.
type Applied struct {
	Path       string `json:"path"`
	SHA256     string `json:"sha256"`
	Root       string `json:"root"`
	SnapshotID string `json:"snapshotId"`
	JobID      string `json:"jobId"`
}

// ApplyArtifact writes a staged artifact, named by its LocalPath, to a target
// that is relative to the checkout's root. It calls no provider.
func (e *Engine) ApplyArtifact(ctx context.Context, ref model.Ref, localPath, target string) (Applied, error) {
	cfg, err := e.trustedConfig()
	if err != nil {
		return Applied{}, err
	}
	artifact, manifest, err := e.artifactSource(ref, localPath)
	if err != nil {
		return Applied{}, err
	}
	staged, err := os.Stat(artifact.LocalPath)
	if err != nil {
		return Applied{}, fmt.Errorf("the staged file is gone, so download it again: %w", err)
	}
	tree, err := receive.Open(e.checkout.Root)
	if err != nil {
		return Applied{}, err
	}
	defer tree.Close()
	target = e.treePath(target)
	local, err := tree.Version(target, io.Discard)
	if err != nil {
		return Applied{}, fmt.Errorf("cannot write %s: %w", model.Printable(target), err)
	}
	request := approval.Request{
		Action:    approval.Apply,
		Resources: []string{filepath.Join(e.checkout.Root, target)},
		Question:  fmt.Sprintf("Write %s to %s?", artifact.RemotePath, target),
		Details:   []approval.Detail{{Label: "SHA-256", Value: artifact.SHA256}, {Label: "Job", Value: artifact.JobID}, {Label: "Snapshot", Value: manifest.ID}},
	}
	switch then := model.VersionAt(manifest.Files, target); {
	case local.Kind == model.Symlink || local == receive.Irregular():
		return Applied{}, fmt.Errorf("%s is not a regular file: choose another target", model.Printable(target))
	case local.SHA256 == then.SHA256 || local.SHA256 == artifact.SHA256:
	case then.Kind == "" && isIgnored(ctx, e.sourceOptions(cfg), manifest, target):
		request.Question = fmt.Sprintf("Replace %s, an ignored file that Git cannot restore, with %s?", target, artifact.RemotePath)
	default:
		return Applied{}, fmt.Errorf("%s is not as it was when the job started, so it is left alone: compare it with %s, or choose another target",
			model.Printable(target), model.Printable(artifact.LocalPath))
	}
	if err := e.approve(ctx, cfg, &account{}, request); err != nil {
		return Applied{}, err
	}
	content := receive.Content{Kind: model.KindOf(staged.Mode().Perm()), SHA256: artifact.SHA256, From: artifact.LocalPath}
	if local.Kind == model.ExecutableFile {
		content.Kind = local.Kind
	}
	if err := tree.Put(target, local, content); err != nil {
		return Applied{}, fmt.Errorf("cannot write %s: %w", model.Printable(target), err)
	}
	return Applied{Path: target, SHA256: artifact.SHA256, Root: e.checkout.Root, SnapshotID: manifest.ID, JobID: artifact.JobID}, nil
}

// artifactSource finds an artifact, and the manifest of the tree that its job ran on.
func (e *Engine) artifactSource(ref model.Ref, localPath string) (*model.Artifact, *model.Manifest, error) {
	record, err := e.store.Load(ref)
	if err != nil {
		return nil, nil, err
	}
	artifact := record.Artifacts.Find(localPath)
	if artifact == nil {
		return nil, nil, fmt.Errorf("%s has no artifact %q: give the path that `sandbar artifact` printed", record.Name, localPath)
	}
	job := record.Jobs.Find(artifact.JobID)
	switch {
	case job == nil || job.SnapshotID == "" || job.SnapshotRoot == "":
		return nil, nil, fmt.Errorf("job %s ran before any sync, so nothing says what the target held: copy the file yourself", artifact.JobID)
	case string(job.SnapshotRoot) != e.checkout.Root:
		return nil, nil, fmt.Errorf("job %s ran on the files of %s: apply it there, or pass --dir", job.ID, job.SnapshotRoot)
	}
	manifest, err := e.store.LoadManifest(string(job.SnapshotID), e.checkout.Root)
	return artifact, manifest, err
}

// isIgnored is false for a file that Git listed and the sync left out.
func isIgnored(ctx context.Context, options source.Options, manifest *model.Manifest, name string) bool {
	filter, err := source.NewFilter(options)
	if err != nil || slices.Contains(manifest.Deleted, name) || slices.ContainsFunc(manifest.Excluded, func(e model.Exclusion) bool { return e.Path == name }) {
		return false
	}
	ignored, _ := filter.Ignored(ctx, []string{name})
	return ignored[name]
}
