package model_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sandbar/model"
)

func TestSnapshotNameAtProvider(t *testing.T) {
	long := "/src/" + strings.Repeat("x", 40)
	for want, snapshot := range map[string]model.SetupSnapshot{
		"gitterm-setup-shared-node-22-pnpm-loyw3v28":                                                    {Label: " Node 22 + pnpm!"},
		"gitterm-setup-shared-setup-loyw3v28":                                                           {Label: "依存"},
		"gitterm-setup-my-shop-" + model.HashText("/src/My Shop")[:8] + "-deps-loyw3v28":                {Label: "deps", Project: "/src/My Shop"},
		"gitterm-setup-" + strings.Repeat("x", 24) + "-" + model.HashText(long)[:8] + "-every-loyw3v28": {Label: "every thing", Project: model.NullString(long)},
	} {
		snapshot.CreatedAt = model.At(time.UnixMilli(1_700_000_000_000))
		if got := snapshot.NameAtProvider(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFingerprintChanged(t *testing.T) {
	saved := model.Fingerprint{"go.sum": "1", "package.json": "2", "yarn.lock": "3"}
	got := saved.Changed(model.Fingerprint{".nvmrc": "0", "go.sum": "1", "package.json": "4"})
	if want := []string{".nvmrc", "package.json", "yarn.lock"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
