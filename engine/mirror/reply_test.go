package mirror

import (
	"strings"
	"testing"

	"sandbar/model"
)

func FuzzNoReplyNamesAPathOutsideTheTree(f *testing.F) {
	hash := model.HashText("")
	f.Add("#token\n.\n#drift\n./a\n#found\n./a\x00-rw-r--r-- 1 2 3.0\x004.0\n\t./d\x00d\n#hashes\n" + hash + "  ./a\n#end\n")
	f.Add("#found\n./l\x00lrwxrwxrwx 1 2 3.0\x004.0\n#links\n./l\n#end\n#aside\n./1/../../x\n./1/a\n#bases\nfile " + hash + " 1/a\n")
	f.Add("#entries\n./../x\n/etc/\n./.GIT/config\n./ok/\n#stale\n./a//b\n#found\nx\x00f 1 -2 3\n")
	f.Fuzz(func(t *testing.T, output string) {
		r, err := parseReply(output)
		if err != nil {
			return
		}
		paths := union(r.entries(), r.paths("drift"), r.paths("stale"), r.paths("aside"))
		versions, _ := r.setAside()
		for path := range versions {
			paths = append(paths, path)
		}
		for _, path := range paths {
			if !model.IsTreePath(strings.TrimSuffix(path, "/")) {
				t.Errorf("accepted the path %q", path)
			}
		}
		seen, _ := r.sightings()
		for _, s := range seen {
			if s.Size < 0 || s.SHA256 != "" && !model.IsDigest(s.SHA256) || strings.Contains(s.line, "\n") {
				t.Errorf("accepted %+v", s)
			}
		}
	})
}
