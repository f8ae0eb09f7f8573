package source

import (
	"bytes"
	"slices"
	"strings"

	"sandbar/model"
)

// Why a path is left out. All but the last are Gitterm's words.
const (
	reasonSubmodule   = "submodule (not synced)"
	reasonUnsupported = "unsupported path"
	reasonSecretName  = "secret-like file name"
	reasonConfigured  = "excluded by configuration"
	reasonIrregular   = "not a regular file"
	reasonPrivateKey  = "contains private key material"
	reasonLineBreak   = "unsupported path: line break in the name"
	reasonNested      = "nested Git repository (not synced)"
)

// keySearchBytes is how much of a file is searched for a private key.
const keySearchBytes = 4 << 20

type rules struct {
	exclude, include patterns
	gitterm          []gittermGlob
}

func parseRules(options Options) (r rules, err error) {
	if r.exclude, err = parsePatterns("exclude", options.Exclude); err != nil {
		return r, err
	}
	for _, glob := range options.Exclude {
		r.gitterm = append(r.gitterm, parseGittermGlob(glob))
	}
	r.include, err = parsePatterns("include", options.Include)
	return r, err
}

// refuse returns the reason to leave a path out that its name alone gives, or "".
func (r rules) refuse(c candidate) string {
	switch {
	case c.origin == emptySubmodule:
		return reasonSubmodule
	case c.origin == nestedRepository:
		return reasonNested
	case !model.IsTreePath(c.path):
		if strings.ContainsAny(c.path, "\r\n") {
			return reasonLineBreak
		}
		return reasonUnsupported
	case strings.HasSuffix(c.path, model.IncomingName):
		return reasonUnsupported
	case hasSecretName(c.path) && !r.insists(c.path):
		return reasonSecretName
	case r.excludes(c.path):
		return reasonConfigured
	}
	return ""
}

func (r rules) excludes(name string) bool {
	return r.exclude.covers(name) || slices.ContainsFunc(r.gitterm, func(glob gittermGlob) bool { return glob.match(name) })
}

// insists reports whether a secret is to be sent. Including a folder is not
// enough for that, since nobody knows every file in it.
func (r rules) insists(name string) bool { return r.include.match(name, false) }

func hasSecretName(name string) bool {
	name = strings.ToLower(name)
	base := name[strings.LastIndexByte(name, '/')+1:]
	switch base {
	case ".npmrc", ".netrc", ".pypirc", ".envrc", "env.secret", "env.secret.yaml",
		".git-credentials", "credentials", "credentials.json", "id_rsa", "id_dsa", "id_ed25519", "id_ecdsa":
		return true
	}
	switch base[max(0, strings.LastIndexByte(base, '.')):] {
	case ".env", ".pem", ".p12", ".pfx", ".key":
		return true
	case ".example", ".sample", ".template":
		if strings.HasPrefix(base, ".env.") {
			name = name[:len(name)-len(base)]
		}
	}
	for segment := range strings.SplitSeq(name, "/") {
		if strings.HasPrefix(segment, ".env.") {
			return true
		}
		if rest, ok := strings.CutPrefix(segment, "id_"); ok {
			if kind, _, dotted := strings.Cut(rest, "."); dotted && slices.Contains([]string{"rsa", "dsa", "ed25519", "ecdsa"}, kind) {
				return true
			}
		}
	}
	return false
}

// keyLineBreak is a real or an escaped line break, with any indentation.
const keyLineBreak = `[ \t]*(?:\r?\n|(?:\\+r)?\\+n)[ \t]*`

// privateKey matches a PEM or PGP header that a key really follows.
var privateKey = model.Pattern(`^-----BEGIN (?:[A-Z0-9]+ )*PRIVATE KEY(?: BLOCK)?-----` + keyLineBreak +
	`(?:[\w-]+:[^\r\n]*?` + keyLineBreak + `)*(?:` + keyLineBreak + `)?[A-Za-z0-9+/=]{16}`)

func hasPrivateKey(head []byte) bool {
	const window = 4 << 10
	if !bytes.Contains(head, []byte("PRIVATE KEY")) {
		return false
	}
	for {
		at := bytes.Index(head, []byte("-----BEGIN "))
		if at < 0 {
			return false
		}
		if privateKey().Match(head[at:min(len(head), at+window)]) {
			return true
		}
		head = head[at+1:]
	}
}
