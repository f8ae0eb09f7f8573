package cli

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

func (a *app) artifactCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "artifact [ID] [JOB] PATH",
		Short: "Download a file, a folder or a glob from a sandbox into local staging",
		Long: "Download a file, a folder or a glob from a sandbox into local staging, and print where each file is.\n" +
			"PATH is absolute or relative to the project; with ./ or ../ in front, to the current folder.",
		Example:           "  sandbar artifact 'reports/**/*.xml'\n  sandbar apply \"$(sandbar artifact ./dist/app.js)\" ./dist/app.js",
		Args:              takes(1, 3),
		ValidArgsFunction: a.completeJobs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			row, job, err := findJob(eng, slices.Clone(args[:len(args)-1]))
			if err != nil {
				return err
			}
			pattern, cwd := args[len(args)-1], ""
			if first, _, _ := strings.Cut(pattern, "/"); first == "." || first == ".." {
				cwd = eng.Twin(row)
			}
			artifacts, err := eng.FetchArtifacts(ctx, row.Ref, engine.ArtifactOptions{
				JobID: job, Path: pattern, Cwd: cwd, Progress: a.transferProgress("downloading"),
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
		Use:   "apply [ID] ARTIFACT TARGET",
		Short: "Write a downloaded artifact into the checkout, if the target is unchanged since its job",
		Long: "Write a downloaded artifact into the checkout, if the target is unchanged since its job.\n" +
			"ARTIFACT is a path that `sandbar artifact` printed. TARGET is relative to the checkout's root; with ./ or ../\n" +
			"in front, to the current folder.",
		Args:              takes(2, 3),
		ValidArgsFunction: a.completeSandboxes,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			find := eng.Find
			if len(args) == 2 {
				find = eng.FindByArtifact
			}
			row, err := find(args[0])
			if err != nil {
				return err
			}
			applied, err := eng.ApplyArtifact(ctx, row.Ref, args[len(args)-2], args[len(args)-1])
			if err != nil {
				return err
			}
			return emit(a, applied, "wrote "+filepath.Join(applied.Root, applied.Path))
		}),
	}
}
