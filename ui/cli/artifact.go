package cli

import (
	"context"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

func (a *app) artifactCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "artifact [ID] [JOB] PATH",
		Short:             "Download a file, a folder or a glob from a sandbox into local staging",
		Args:              takes(1, 3),
		ValidArgsFunction: a.completeJobs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			var sandboxAndJob [2]string
			copy(sandboxAndJob[:], args[:len(args)-1])
			row, err := eng.Find(sandboxAndJob[0])
			if err != nil {
				return err
			}
			pattern := args[len(args)-1]
			artifacts, err := eng.FetchArtifacts(ctx, row.Ref, engine.ArtifactOptions{
				JobID: sandboxAndJob[1], Path: pattern, Progress: a.transferProgress("downloading"),
			})
			if err != nil {
				return err
			}
			// A path that names one file gets Gitterm's shape: an object.
			if only := artifacts[0]; len(artifacts) == 1 && strings.HasSuffix(only.RemotePath, path.Join("/", pattern)) {
				return emit(a, only, only.LocalPath)
			}
			return emit(a, artifacts, artifactLines(artifacts)...)
		}),
	}
}

func artifactLines(artifacts []model.Artifact) []string {
	rows := make([][]string, len(artifacts))
	for i, artifact := range artifacts {
		rows[i] = []string{artifact.LocalPath, artifact.RemotePath}
	}
	return table(rows...)
}

func (a *app) applyCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "apply [ID] ARTIFACT TARGET",
		Short:             "Write a downloaded artifact into the checkout, if the target is unchanged since its job",
		Args:              takes(2, 3),
		ValidArgsFunction: a.completeSandboxes,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			if len(args) == 2 {
				args = append([]string{""}, args...)
			}
			row, err := eng.Find(args[0])
			if err != nil {
				return err
			}
			applied, err := eng.ApplyArtifact(ctx, row.Ref, args[1], args[2])
			if err != nil {
				return err
			}
			return emit(a, applied, "wrote "+applied.Path)
		}),
	}
}
