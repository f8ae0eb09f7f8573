package mirror

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"testing"

	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
)

// liar is a sandbox that answers every script with the same bytes.
type liar struct {
	providers.Provider
	says func() io.Reader
}

func (l liar) Run(_ context.Context, _ string, cmd providers.Command) (int, error) {
	_, err := io.Copy(cmd.Stdout, l.says())
	return 0, err
}

func (l liar) ReadFile(_ context.Context, _, _ string, w io.Writer) error {
	_, err := io.Copy(w, l.says())
	return err
}

func (l liar) target() Target {
	caps := providers.Capabilities{Home: "/home/user", OnThisMachine: true, StreamsInput: true, StreamsOutput: true}
	return Project(remote.Box{Client: providers.NewClient(l, caps)})
}

func saying(reply string) Target {
	return liar{says: func() io.Reader { return strings.NewReader(reply) }}.target()
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func keepAll(paths []string) ([]string, error) { return paths, nil }

func editsOf(t *testing.T, target Target) ([]Edit, error) {
	edits, _, err := target.Edits(t.Context(), Enquiry{Recall: func(string) []model.File { return nil }, Keep: keepAll})
	return edits, err
}

func TestRepliesThatWouldExhaustMemoryAreRefused(t *testing.T) {
	var deep strings.Builder
	for i := range 100 {
		fmt.Fprintf(&deep, "./%d/%sf\n", i, strings.Repeat("a/", 2000))
	}
	for _, section := range []string{"stale", "drift", "entries", "aside"} {
		if _, err := editsOf(t, saying("#token\n.\n#"+section+"\n"+deep.String()+"#end\n")); !errors.Is(err, errTooMany) {
			t.Errorf("200,000 folders in #%s gave %v", section, err)
		}
	}
	if _, err := editsOf(t, saying("#token\n.\n#links\n./l\n"+strings.Repeat("x", 5000)+"\n#end\n")); !errors.Is(err, errMalformed) {
		t.Errorf("an impossible link gave %v", err)
	}
	flood := liar{says: func() io.Reader { return endless{} }}.target()
	if _, err := editsOf(t, flood); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("an endless reply gave %v", err)
	}
}

// checkFetched downloads one file from a liar, and checks what that put on the disk.
func checkFetched(t *testing.T, target Target, size int64, hash string) error {
	t.Helper()
	dir := t.TempDir()
	file := Remote{Path: "a", Kind: model.RegularFile, Size: size, SHA256: hash, place: "a"}
	_, err := target.Fetch(t.Context(), []Remote{file}, dir, nil)
	entries, _ := os.ReadDir(dir)
	data, _ := os.ReadFile(path.Join(dir, "0"))
	if len(entries) != 1 || int64(len(data)) > size || err == nil && model.HashText(string(data)) != hash {
		t.Errorf("%v were written, with %d bytes for %d: %v", entries, len(data), size, err)
	}
	return err
}

func TestADownloadStopsAtTheSizeThatWasListed(t *testing.T) {
	flood := liar{says: func() io.Reader { return endless{} }}.target()
	for _, size := range []int64{1, aloneFrom} {
		if checkFetched(t, flood, size, model.HashText("")) == nil {
			t.Errorf("an endless file passed for one of %d bytes", size)
		}
	}
}

func FuzzFetch(f *testing.F) {
	for _, header := range []tar.Header{
		{Name: "./a", Size: 2}, {Name: "../a", Size: 2}, {Name: "./a", Size: 1 << 40}, {Name: "./a", Typeflag: tar.TypeSymlink, Linkname: "/"},
	} {
		var archive bytes.Buffer
		if err := tar.NewWriter(&archive).WriteHeader(&header); err != nil {
			f.Fatal(err)
		}
		f.Add(archive.String() + "hi")
	}
	f.Fuzz(func(t *testing.T, archive string) { _ = checkFetched(t, saying(archive), 2, model.HashText("hi")) })
}

func FuzzListings(f *testing.F) {
	seen := func(name string) string {
		return "#found\n" + name + "\x00-rw-r--r-- 1 2 3.0\x004.0\n#hashes\n" + model.HashText("") + "  " + name + "\n#end\n"
	}
	f.Add("#token\n.\n#entries\n./a\n./../b\n./d/\n#aside\n./1/a\n" + seen("./a"))
	f.Add("#start\n/out\n/real\n#files\n/real/a\n/real/../b\n" + seen("/real/a"))
	f.Add("#worktrees\n/w\x00100644\x00\x00a\n/..\x00\x00\x00../b\n" + seen("/w/a"))
	f.Fuzz(func(t *testing.T, reply string) {
		edits, _ := editsOf(t, saying(reply))
		linked, _ := saying(reply).WorktreeEdits(t.Context(), nil, keepAll)
		for _, edit := range append(edits, linked...) {
			if !model.IsTreePath(edit.Path) || edit.Size < 0 {
				t.Errorf("pull is offered %+v", edit)
			}
		}
		artifacts, _ := saying(reply).Find(t.Context(), "/out", 10)
		for _, file := range artifacts {
			if !model.IsDigest(file.SHA256) || file.Size < 0 || path.Clean(file.Path) != file.Path || !strings.HasPrefix(file.Path, "/out") {
				t.Errorf("the artifact is %+v", file)
			}
		}
	})
}
