package source

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSecretNames(t *testing.T) {
	for want, names := range map[bool]string{
		true: ".env a/.ENV.local .env.d/x .env.d/.env.example id_rsa id_rsa.pub id_ecdsa.d/x talk.KEY a.pem a.p12 a.pfx .npmrc .netrc .pypirc " +
			"credentials x/credentials.json .envrc prod.env .git-credentials id_dsa .agents-sandbox/env.secret.yaml",
		false: ".env.example .env.local.sample a/.env.template .env/x env environment.go id_rsa_test.go id_map.go credentials/x.go monkey key.go",
	} {
		for name := range strings.FieldsSeq(names) {
			if hasSecretName(name) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}

func TestPrivateKeys(t *testing.T) {
	for text, want := range map[string]bool{
		begin + "PRIVATE KEY-----\n" + keyBody:                                                 true,
		begin + "OPENSSH PRIVATE KEY-----\r\n" + keyBody:                                       true,
		`{"key":"` + begin + `PRIVATE KEY-----\n` + keyBody:                                    true,
		"key: |\n  " + begin + "EC PRIVATE KEY-----\n  " + keyBody:                             true,
		begin + "RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES,1\n\n" + keyBody:  true,
		begin + "PGP PRIVATE KEY BLOCK-----\n\n" + keyBody:                                     true,
		begin + "CERTIFICATE-----\n" + keyBody + "\n" + begin + "PRIVATE KEY-----\n" + keyBody: true,
		`strings.HasPrefix(s, "` + begin + `PRIVATE KEY-----")`:                                false,
		begin + "PRIVATE KEY-----\n...\n":                                                      false,
		"No PRIVATE KEY here.\n" + begin + "PUBLIC KEY-----\n" + keyBody:                       false,
	} {
		if hasPrivateKey([]byte(text)) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}

func TestExcludeIsGitignoreAndAtLeastGitterms(t *testing.T) {
	for _, test := range []struct{ patterns, excluded, sent string }{
		{"*.log", "x.log a/b/x.log x.log/f", "x.logs"},
		{"dist", "web/dist dist/a.js web/dist/a.js", "distant redist/a"},
		{"dist/", "dist/a.js web/dist/a.js", "dist"},
		{"dist/**", "dist/x/a.js", "web/dist/a.js dist"},
		{"/dist", "dist/a.js", "web/dist/a.js"},
		{"**/foo", "foo a/foo barfoo", "food"},
		{"[ab].go", "a.go x/[ab].go", "c.go"},
		{"{a,b}", "{a,b}", "a"},
		{"docs/ !docs/", "", "docs/a"},
		{"a**z", "abz a/b/z", "b/z"},
	} {
		r, err := parseRules(Options{Exclude: strings.Fields(test.patterns)})
		if err != nil {
			t.Fatal(err)
		}
		for name := range strings.FieldsSeq(test.excluded + " " + test.sent) {
			if want := slices.Contains(strings.Fields(test.excluded), name); r.excludes(name) != want {
				t.Errorf("%s on %s: want %t", test.patterns, name, want)
			}
		}
	}
}

func FuzzPatternsNeverPanic(f *testing.F) {
	f.Add("a/**/[b-c]{", "a/x/b{")
	f.Add("!/", "\xff/\\")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		r, err := parseRules(Options{Exclude: []string{pattern}, Include: []string{pattern}})
		if err == nil && r.exclude.covers(name) && !r.excludes(name) || err == nil && r.include.coversFolder(name) && !r.include.reachesInto(name) {
			t.Errorf("%q disagrees with itself on %q", pattern, name)
		}
	})
}

func TestPiecesRebuildTheFileHoweverItIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	cut := func(data []byte) []chunk {
		var c chunker
		for piece := range slices.Chunk(data, 1+random.IntN(300_000)) {
			c.write(piece)
		}
		return c.finish()
	}
	old := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(old[:3<<20])
	for range 10 {
		at := random.IntN(len(old) - 1000)
		current := slices.Concat(old[:at], []byte("new"), old[at+random.IntN(1000):])
		var rebuilt []byte
		var sent int64
		for _, piece := range delta(cut(old), cut(current)) {
			from := old
			if !piece.Reused {
				from, sent = current, sent+piece.Size
			}
			rebuilt = append(rebuilt, from[piece.Offset:piece.Offset+piece.Size]...)
		}
		if !bytes.Equal(rebuilt, current) || sent > 3*longestChunk {
			t.Fatalf("an edit at %d: equal %t, sent %d", at, bytes.Equal(rebuilt, current), sent)
		}
	}
}
