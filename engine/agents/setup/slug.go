package setup

import (
	"cmp"
	"crypto/sha256"
	"math/big"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	slugNameLength = 20
	slugHashLength = 14
)

// repositoryFolder returns the user's folder for this repository, if there is one.
func (s Sources) repositoryFolder(user string) string {
	// Git is asked only when some folder is named like one.
	entries, _ := os.ReadDir(user)
	if !s.Checkout.IsGit || !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		name := entry.Name()
		return len(name) > slugHashLength && name[len(name)-slugHashLength-1] == '-'
	}) {
		return ""
	}
	output, _ := exec.Command("git", "config", "--file", filepath.Join(s.Checkout.Repository, "config"), "remote.origin.url").Output()
	origin := strings.TrimSpace(string(output))
	// Releases of agents-sandbox differ in how much of the origin they hash.
	for _, identity := range []string{plainOrigin(origin), origin, s.Checkout.Root} {
		if folder := filepath.Join(user, slug(cmp.Or(plainOrigin(origin), s.Checkout.Root), identity)); exists(folder) {
			return folder
		}
	}
	return ""
}

// plainOrigin is a remote's address as host:path.
func plainOrigin(origin string) string {
	if address, err := url.Parse(origin); err == nil && address.Host != "" {
		origin = address.Hostname() + ":" + strings.TrimPrefix(address.Path, "/")
	} else if _, rest, hasUser := strings.Cut(origin, "@"); hasUser {
		origin = rest
	}
	return strings.TrimSuffix(strings.TrimSuffix(origin, "/"), ".git")
}

func slug(location, identity string) string {
	base := strings.ToLower(path.Base(strings.ReplaceAll(location, ":", "/")))
	name := strings.Join(strings.FieldsFunc(base, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
	sum := sha256.Sum256([]byte(identity))
	return cmp.Or(strings.TrimRight(name[:min(len(name), slugNameLength)], "-"), "project") + "-" +
		new(big.Int).SetBytes(sum[:]).Text(36)[:slugHashLength]
}
