package agents

import (
	"archive/tar"
	"bytes"
	"math"
	"os"
	"path/filepath"
	"testing"
)

func FuzzMeter(f *testing.F) {
	for _, seed := range []string{"0\n0.5 0\n1e-7 0\n", "9\n1 1\n", "NaN\n-1\nInf\n1e308\n1e308\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, ledger string) {
		if cost := parseMeter(ledger).Cost(); cost != nil && (*cost < 0 || math.IsNaN(*cost) || math.IsInf(*cost, 0)) {
			t.Errorf("%q costs %v", ledger, *cost)
		}
	})
}

func TestAnInstallationStaysInItsFolder(t *testing.T) {
	outside := t.TempDir()
	for _, members := range [][]tar.Header{
		{{Name: "../escaped", Typeflag: tar.TypeReg}},
		{{Name: outside + "/escaped", Typeflag: tar.TypeReg}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "link/escaped", Typeflag: tar.TypeReg}},
	} {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for _, member := range members {
			if err := w.WriteHeader(&member); err != nil {
				t.Fatal(err)
			}
		}
		dir, _ := os.MkdirTemp(outside, "")
		root, err := os.OpenRoot(dir)
		if err != nil {
			t.Fatal(err)
		}
		_ = unpack(root, &archive)
		root.Close()
		if _, err := os.Lstat(filepath.Join(outside, "escaped")); err == nil {
			t.Fatalf("%v wrote outside", members)
		}
	}
}
