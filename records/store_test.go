package records

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sandbar/model"
	"sandbar/model/testenv"
)

var shopTests = model.Ref{Mode: model.Direct, Provider: "e2b", Account: "e2b", ID: "i7k2m9x4q1w8e5r3t6y0u"}

func sampleStore(t *testing.T) *Store {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "sandboxes")
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	return NewStore(dir)
}

func touch(*model.Sandbox) error { return nil }

func TestNamesAreGitterms(t *testing.T) {
	for id, want := range map[string]string{"a:b/c": "a_b_c", "é😀": "___", "../x": ".._x"} {
		ref := model.Ref{Mode: model.Direct, Provider: "e2b", Account: "my.acct", ID: id}
		if got := Name(ref); got != "direct-e2b-my.acct-"+want {
			t.Errorf("name of %q is %s", id, got)
		}
	}
}

func TestAnUpdateChangesOnlyTheTime(t *testing.T) {
	store := sampleStore(t)
	listing := testenv.Must(store.All())
	if len(listing.Records) != 8 || len(listing.Corrupt) != 0 {
		t.Fatalf("read %d records, corrupt: %v", len(listing.Records), listing.Corrupt)
	}
	updatedAt := regexp.MustCompile(`"updatedAt": "\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"`)
	for _, record := range listing.Records {
		path := store.path(record.Ref)
		before := string(testenv.Must(os.ReadFile(path)))
		testenv.Must(store.Update(record.Ref, touch))
		after := string(testenv.Must(os.ReadFile(path)))
		if before == after {
			t.Errorf("%s: updatedAt did not move", path)
		}
		if record.Account == "personal" {
			// The early shape gains, as null, the two fields that it lacks.
			after = strings.NewReplacer("      \"snapshotRoot\": null,\n", "", ",\n      \"sessionId\": null", "").Replace(after)
		}
		if diff := cmp.Diff(updatedAt.ReplaceAllString(before, ""), updatedAt.ReplaceAllString(after, "")); diff != "" {
			t.Errorf("%s changed:\n%s", path, diff)
		}
	}
}

func TestUnknownFieldsSurviveAtEveryDepth(t *testing.T) {
	store := sampleStore(t)
	path := store.path(shopTests)
	text := string(testenv.Must(os.ReadFile(path)))
	anchors := []string{`"purpose"`, `"syncedAt"`, `"cwd"`, `"url"`, `"remotePath"`}
	for i, anchor := range anchors {
		text = strings.Replace(text, anchor, fmt.Sprintf(`"new%d": {"n": 12345678901234567890123}, %s`, i, anchor), 1)
	}
	text = strings.Replace(text, `"2026-12-01T11:00:00.000Z"`, `"soon"`, 1)
	testenv.Must(0, os.WriteFile(path, []byte(text), 0o600))

	testenv.Must(store.Update(shopTests, func(record *model.Sandbox) error {
		record.Name = "<a & b>\u2028é"
		record.PutPreview(model.Preview{Port: 3000})
		record.PutPreview(model.Preview{Port: 900})
		return nil
	}))
	text = string(testenv.Must(os.ReadFile(path)))
	if n := strings.Count(text, "12345678901234567890123"); n != len(anchors) {
		t.Errorf("%d of %d unknown fields survived:\n%s", n, len(anchors), text)
	}
	for _, want := range []string{"<a & b>\u2028é", `"expiresAt": "soon"`} {
		if !strings.Contains(text, want) {
			t.Errorf("the record lacks %q", want)
		}
	}
	if strings.Index(text, `"900"`) > strings.Index(text, `"3000"`) {
		t.Error("previews are not in numeric order")
	}
}

func TestANewRecordIsPrivateAndHasNoNullTables(t *testing.T) {
	store := NewStore(filepath.Join(t.TempDir(), "gitterm", "sandboxes"))
	testenv.Must(store.Upsert(model.Sandbox{Ref: shopTests}, touch))
	for path, want := range map[string]os.FileMode{store.path(shopTests): 0o600, store.dir: 0o700, filepath.Dir(store.dir): 0o700} {
		if got := testenv.Must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", path, got, want)
		}
	}
	text := string(testenv.Must(os.ReadFile(store.path(shopTests))))
	if !strings.Contains(text, "\"jobs\": {},\n  \"previews\": {},") || strings.Contains(text, "artifacts") {
		t.Errorf("wrong empty tables:\n%s", text)
	}
	if entries := testenv.Must(os.ReadDir(store.dir)); len(entries) != 1 {
		t.Errorf("files left behind: %v", entries)
	}
}

func TestACorruptRecordIsNamedKeptAndHidesNothing(t *testing.T) {
	whole := testenv.Must(os.ReadFile("testdata/" + Name(shopTests) + ".json"))
	for name, content := range map[string]string{
		"cut": string(whole[:100]), "empty": "", "array": "[]", "no id": "{}",
		"jobs as a list": strings.Replace(string(whole), `"previews": {`, `"previews": [], "x": {`, 1),
		"too deep":       strings.Repeat(`{"a":`, 20000),
	} {
		t.Run(name, func(t *testing.T) {
			store := sampleStore(t)
			path := store.path(shopTests)
			testenv.Must(0, os.WriteFile(path, []byte(content), 0o600))
			listing := testenv.Must(store.All())
			if len(listing.Records) != 7 || len(listing.Corrupt) != 1 || listing.Corrupt[0].Path != path {
				t.Fatalf("%d records, corrupt: %v", len(listing.Records), listing.Corrupt)
			}
			if _, err := store.Upsert(model.Sandbox{Ref: shopTests}, touch); err == nil || string(testenv.Must(os.ReadFile(path))) != content {
				t.Errorf("the corrupt record was replaced: %v", err)
			}
		})
	}
}

func TestARecordAsAnEditorSavesIt(t *testing.T) {
	store := sampleStore(t)
	want := testenv.Must(store.Load(shopTests))
	text := strings.ReplaceAll(string(testenv.Must(os.ReadFile(store.path(shopTests)))), "\n", "\r\n")
	wide := []byte{0xff, 0xfe}
	for _, b := range []byte(text) {
		wide = append(wide, b, 0)
	}
	for _, content := range [][]byte{[]byte("\ufeff" + text + "\r\n"), wide} {
		testenv.Must(0, os.WriteFile(store.path(shopTests), content, 0o600))
		if got := testenv.Must(store.Load(shopTests)); string(testenv.Must(Encode(got))) != string(testenv.Must(Encode(want))) {
			t.Errorf("read differently: %+v", got)
		}
	}
}

func TestConcurrentUpdatesAreAllKept(t *testing.T) {
	dir := sampleStore(t).dir
	lock := NewStore(dir).path(shopTests) + ".lock"
	// Everyone starts by meeting a lock that a dead process left.
	testenv.Must(0, os.WriteFile(lock, []byte("1"), 0o600))
	testenv.Must(0, os.Chtimes(lock, time.Time{}, time.Now().Add(-31*time.Second)))
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			testenv.Must(NewStore(dir).Update(shopTests, func(record *model.Sandbox) error {
				if pid := string(testenv.Must(os.ReadFile(lock))); pid != strconv.Itoa(os.Getpid()) {
					t.Errorf("the lock holds %q", pid)
				}
				record.Jobs.Put(model.Job{ID: "job_" + strconv.Itoa(i)})
				return nil
			}))
		})
	}
	wg.Wait()
	if jobs := testenv.Must(NewStore(dir).Load(shopTests)).Jobs; len(jobs) != 24 {
		t.Errorf("%d jobs, want 24", len(jobs))
	}
}

func TestAFreshLockIsWaitedFor(t *testing.T) {
	store := sampleStore(t)
	lock := store.path(shopTests) + ".lock"
	testenv.Must(0, os.WriteFile(lock, []byte("1"), 0o600))
	released := make(chan struct{})
	time.AfterFunc(100*time.Millisecond, func() {
		close(released)
		_ = os.Remove(lock)
	})
	testenv.Must(store.Update(shopTests, func(*model.Sandbox) error {
		select {
		case <-released:
		default:
			t.Error("the update ran while another held the lock")
		}
		return nil
	}))
}

func TestListingSeesQuickSameSizeChanges(t *testing.T) {
	store := NewStore(t.TempDir())
	for i := range 200 {
		name := fmt.Sprintf("%03d", i)
		testenv.Must(store.Upsert(model.Sandbox{Ref: shopTests}, func(record *model.Sandbox) error {
			record.Name = name
			return nil
		}))
		if i%2 == 0 {
			if got := testenv.Must(store.All()).Records[0].Name; got != name {
				t.Fatalf("listed %s after writing %s", got, name)
			}
		}
	}
}

func TestManifestMatchesGittermsVector(t *testing.T) {
	manifest := &model.Manifest{Root: "/home/dev/shop", Files: []model.File{
		{Path: "README.md", Kind: model.RegularFile, Size: 6, SHA256: model.HashText("hello\n")},
		{Path: "bin.txt", Kind: model.RegularFile, SHA256: model.HashText("")},
		{Path: "bin/run.sh", Kind: model.ExecutableFile, Size: 8, SHA256: model.HashText("echo hi\n")},
		{Path: "link", Kind: model.Symlink, SHA256: model.HashText("README.md")},
	}}
	manifest.Seal()
	store := sampleStore(t)
	testenv.Must(0, store.SaveManifest(manifest))
	path := filepath.Join(store.dir, "snapshots", "snap_fb2973b50b3f4e3f-e828acfc792e3bbc.json")
	text := string(testenv.Must(os.ReadFile(path)))
	const start = `{"id":"snap_fb2973b50b3f4e3f","digest":"fb2973b50b3f4e3fd88a87032900c009c0b45a67b948af8354c0f770d19e87b4","root":"/home/dev/shop","head":null,`
	if !strings.HasPrefix(text, start) || !strings.HasSuffix(text, `"deleted":[],"modified":[],"untracked":[],"excluded":[],"bytes":14}`) {
		t.Errorf("manifest: %s", text)
	}

	testenv.Must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
	testenv.Must(0, store.PruneManifests(testenv.Must(store.All()).Records, time.Hour))
	if loaded := testenv.Must(store.LoadManifest(manifest.ID, manifest.Root)); len(loaded.Files) != 4 {
		t.Errorf("loaded %+v", loaded)
	}
	testenv.Must(0, store.PruneManifests(nil, time.Hour))
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an unused manifest was kept: %v", err)
	}
}

func TestADocumentOfANewerFormatIsRefusedAndKept(t *testing.T) {
	document := Document[int](filepath.Join(t.TempDir(), "count.json"))
	const newer = `{"version":2,"data":{"other":"shape"}}`
	testenv.Must(0, os.WriteFile(string(document), []byte(newer), 0o600))
	_, err := document.Update(func(*int) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "upgrade sandbar") || string(testenv.Must(os.ReadFile(string(document)))) != newer {
		t.Errorf("got %v", err)
	}
}

func FuzzRecordsRoundTrip(f *testing.F) {
	for _, path := range testenv.Must(filepath.Glob("testdata/*.json")) {
		f.Add(testenv.Must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second model.Sandbox
		if Decode(data, &first) != nil {
			return
		}
		once, err := Encode(&first)
		if err != nil {
			return // An update then fails, and leaves the file as it is.
		}
		testenv.Must(0, Decode(once, &second))
		if twice := testenv.Must(Encode(&second)); string(once) != string(twice) {
			t.Errorf("unstable:\n%s\n%s", once, twice)
		}
	})
}
