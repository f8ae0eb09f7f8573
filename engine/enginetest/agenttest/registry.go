package agenttest

import (
	"archive/tar"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"sandbar/engine/agents"
)

// Registry is an npm registry whose one package is an agent's own program. The version
// that it calls the newest is asked for at each request.
func Registry(profile agents.Profile, program string, newest func() string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		manifest := fmt.Sprintf(`"name":%q,"version":%q,"bin":{%q:"program"}`, profile.Package, newest(), profile.Binary)
		switch strings.TrimPrefix(r.URL.Path, "/") {
		case profile.Package:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"name":%q,"dist-tags":{"latest":%q},"versions":{%[2]q:{%s,"dist":{"tarball":"http://%s/package.tgz"}}}}`,
				profile.Package, newest(), manifest, r.Host)
		case "package.tgz":
			// A cut archive fails the install, and so the test.
			_ = pack(w, "{"+manifest+"}", program)
		default:
			http.NotFound(w, r)
		}
	})
}

func pack(w io.Writer, manifest, program string) error {
	file, err := os.Open(program)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, member := range []struct {
		name    string
		size    int64
		content io.Reader
	}{{"package.json", int64(len(manifest)), strings.NewReader(manifest)}, {"program", info.Size(), file}} {
		if err := archive.WriteHeader(&tar.Header{Name: "package/" + member.name, Mode: 0o755, Size: member.size}); err != nil {
			return err
		}
		if _, err := io.Copy(archive, member.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
