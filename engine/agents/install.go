package agents

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"strconv"
	"strings"

	"sandbar/engine/remote"
	"sandbar/model"
)

//go:embed install.sh
var installScript string

// Newest is the tag of an agent's newest version.
const Newest = "latest"

// IsVersion accepts a version or a tag that is safe as a folder's name.
func IsVersion(text string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return 0 < len(text) && len(text) < 100 && strings.Contains(plain, text[:1]) && strings.Trim(text, plain+".+-") == ""
}

// InstallDir is where Install puts a version.
func (s Sandbox) InstallDir(version string) string {
	return path.Join(s.Home(), stateDir, "install", version)
}

// Install installs a version or tag in place of any other, and returns the version.
func (s Sandbox) Install(ctx context.Context, version string, npm []model.Variable) (string, error) {
	p := s.Profile
	return s.version(ctx, npm, installScript, p.Package, version, p.Binary, strconv.FormatBool(p.SkipScripts))
}

// HasInstalled reports whether Install has put that version here.
func (s Sandbox) HasInstalled(ctx context.Context, version string) (bool, error) {
	output, err := s.output(ctx, `[ ! -d "$1" ] || echo yes`, s.InstallDir(version))
	return output != "", err
}

// NewestVersion asks the sandbox's npm, so that the question obeys its network rules.
func (s Sandbox) NewestVersion(ctx context.Context, npm []model.Variable) (string, error) {
	return s.version(ctx, npm, `cd / && exec nice npm view --no-update-notifier --fetch-retries=0 --fetch-timeout=20000 "$1@$2" version`, s.Profile.Package, Newest)
}

func (s Sandbox) version(ctx context.Context, npm []model.Variable, script string, args ...string) (string, error) {
	output, err := s.Output(ctx, remote.Script{Text: s.script(script, args...), Secrets: npm}, 4096)
	version := strings.TrimSpace(string(output))
	if err == nil && !IsVersion(version) {
		err = fmt.Errorf("npm gave %q as the version of %s", version, s.Profile.Package)
	}
	return version, err
}
