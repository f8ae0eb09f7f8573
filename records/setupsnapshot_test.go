package records_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/records"
)

func TestSetupSnapshotIsWrittenAsGittermDoes(t *testing.T) {
	dir := t.TempDir()
	store := records.NewStore(dir)
	snapshot := model.SetupSnapshot{
		Mode: model.Direct, Provider: "e2b", Account: "my work", SnapshotID: "abc", Label: "deps", SandboxID: "i1",
		CreatedAt: model.At(time.UnixMilli(1_700_000_000_000)),
	}
	if err := store.SaveSetupSnapshot(snapshot); err != nil {
		t.Fatal(err)
	}
	const want = `{
  "mode": "direct",
  "provider": "e2b",
  "account": "my work",
  "snapshotId": "abc",
  "label": "deps",
  "project": null,
  "note": "",
  "fingerprint": {},
  "sandboxId": "i1",
  "createdAt": "2023-11-14T22:13:20.000Z"
}`
	folder := filepath.Join(dir, "setup-snapshots")
	if got, err := os.ReadFile(filepath.Join(folder, "direct-e2b-my_work-ba7816bf8f01cfea.json")); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}

	for name, content := range map[string]string{"cut.json": want[:40], "empty.json": "{}", "other.json.1.tmp": ""} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	listed, problems := store.SetupSnapshots()
	if len(listed) != 1 || listed[0].Ref() != snapshot.Ref() || len(problems) != 2 || !strings.Contains(problems[0].Error(), "cut.json") {
		t.Errorf("listed %+v with problems %v", listed, problems)
	}
}
