package source

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sandbar/model"
)

type checkout struct {
	*testing.T
	Options
}

func newCheckout(t *testing.T, script string) *checkout {
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := &checkout{t, Options{Root: filepath.Join(home, "shop"), CacheDir: filepath.Join(home, "cache"), MaxBytes: 1 << 30, Getenv: func(string) string { return home }}}
	if err := os.Mkdir(c.Root, 0o755); err != nil {
		t.Fatal(err)
	}
	c.sh(`printf '[user]\nname=T\nemail=t@example.com\n[protocol "file"]\nallow=always\n' >~/.gitconfig; git init -q -b main; ` + script)
	return c
}

// sh runs a script in the checkout, where put makes files with their folders.
func (c *checkout) sh(script string) {
	c.Helper()
	cmd := exec.Command("sh", "-ec", `put() { for f; do mkdir -p "$(dirname "./$f")"; echo x >"./$f"; done; }; `+script)
	cmd.Dir, cmd.Env = c.Root, []string{"HOME=" + c.Getenv("HOME"), "PATH=" + os.Getenv("PATH")}
	if output, err := cmd.CombinedOutput(); err != nil {
		c.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (c *checkout) scan() *Tree {
	c.Helper()
	tree, err := Scan(c.Context(), c.Options)
	if err != nil {
		c.Fatal(err)
	}
	c.equal("error", tree.Remember(c.Context()), nil)
	return tree
}

func (c *checkout) equal(what string, got, want any) {
	c.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		c.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (c *checkout) sends(want string) *Tree {
	c.Helper()
	tree := c.scan()
	var paths []string
	for _, file := range tree.Files {
		paths = append(paths, file.Path)
	}
	c.equal("files", strings.Join(paths, " "), want)
	return tree
}

func (c *checkout) refuses(want string) {
	c.Helper()
	if _, err := Scan(c.Context(), c.Options); err == nil || !strings.Contains(err.Error(), want) {
		c.Errorf("got %v, want an error with %q", err, want)
	}
}

// Split, so that sandbar does not take this file for a key.
const begin, keyBody = "-----BEGIN ", "MIIEvQIBADANBgkqhkiG9w0B"

func TestTheManifestIsGitterms(t *testing.T) {
	c := newCheckout(t, `put README.md gone; : >bin.txt; git add -A; git commit -qm x
		rm gone; echo hello >README.md; mkdir bin; echo 'echo hi' >bin/run.sh; chmod u+x bin/run.sh; ln -s README.md link`)
	manifest, err := c.scan().Describe(t.Context())
	c.equal("error", err, nil)
	c.equal("digest", manifest.Digest, "fb2973b50b3f4e3fd88a87032900c009c0b45a67b948af8354c0f770d19e87b4")
	c.equal("bytes", manifest.Bytes, int64(14))
	c.equal("lists", [][]string{manifest.Deleted, manifest.Modified, manifest.Untracked}, [][]string{{"gone"}, {"README.md"}, {"bin/run.sh", "link"}})
	c.equal("head", len(manifest.Head), 40)

	for _, step := range []struct{ script, modified string }{
		{"put '*' bin.txt; git add -A; put README.md", "README.md"},
		{"echo more >>'*'", "* README.md"},
		{"git add README.md", "*"},
		{"git reset -q", "bin.txt"},
	} {
		c.sh(step.script + "; sleep 0.03")
		manifest, err = c.scan().Describe(t.Context())
		c.equal(step.script, []any{strings.Join(manifest.Modified, " "), err}, []any{step.modified, nil})
	}
}

func TestACheckoutWithoutCommitsHasNoHead(t *testing.T) {
	c := newCheckout(t, "")
	manifest, err := c.scan().Describe(t.Context())
	c.equal("manifest", []any{manifest.ID, manifest.Head, err}, []any{"snap_e3b0c44298fc1c14", model.NullString(""), nil})
}

func TestTheFileSetIsGits(t *testing.T) {
	c := newCheckout(t, `put dist/tracked dist/built linked/secret pipe ../outside/secret 'back\slash' "$(printf 'a\nb')" .env
		echo dist >.gitignore; git add -f dist/tracked linked pipe .env; rm -r linked pipe; ln -s ../outside linked; mkfifo pipe
		printf -- '`+begin+`PRIVATE KEY-----\n`+keyBody+`\n' >deploy.txt; git init -q nested; put nested/f`)
	tree := c.sends(`.gitignore back\slash dist/tracked linked`)
	c.equal("left out", tree.Excluded, []model.Exclusion{
		{Path: ".env", Reason: reasonSecretName}, {Path: "a\nb", Reason: reasonLineBreak}, {Path: "deploy.txt", Reason: reasonPrivateKey},
		{Path: "nested", Reason: reasonNested}, {Path: "pipe", Reason: reasonIrregular},
	})
	c.equal("held back", tree.HeldBack, tree.Excluded[:1])
	c.equal("warnings", len(tree.Warnings), 2)
}

func TestSubmodulesAreSentAndOdditiesWarnedOf(t *testing.T) {
	c := newCheckout(t, `git init -q ../lib; (cd ../lib; put code; echo out >.gitignore; git add -A; git commit -qm x)
		git submodule -q add ../lib full; git submodule -q add ../lib empty; put far/away
		printf 'version https://git-lfs.github.com/spec/v1\n' >video; git add -A; git commit -qm x
		git submodule -q deinit empty; put full/new full/out; git update-index --skip-worktree far/away; rm -r far`)
	tree := c.sends(".gitmodules full/.gitignore full/code full/new video")
	c.equal("deleted", len(tree.Deleted), 0)
	for i, want := range []string{"LFS pointers are sent in place of their content (video)", "stay empty (empty)", "sparse"} {
		if len(tree.Warnings) != 3 || !strings.Contains(tree.Warnings[i], want) {
			t.Errorf("warnings %q lack %q", tree.Warnings, want)
		}
	}
	filter, _ := NewFilter(c.Options)
	kept, err := filter.Keep(t.Context(), []string{"out", "full/out", "full/out/", "full/a", ":odd", ".env", "full/"})
	c.equal("kept", []any{kept, err}, []any{[]string{"out", "full/a", ":odd", "full/"}, nil})
}

func TestIncludeSendsWhatItNamesAndExcludeWins(t *testing.T) {
	c := newCheckout(t, `put .env web/.env node_modules/x/.env dist/app.js dist/app.map dist/id_rsa gen/a/want gen/a/not certs/test.pem
		printf '.env\nnode_modules\ndist/\ngen\n' >.gitignore`)
	c.Include, c.Exclude = []string{".env", "dist", "gen/*/want", "certs/*.pem"}, []string{"*.map"}
	c.sends(".env .gitignore certs/test.pem dist/app.js gen/a/want web/.env")
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	c := newCheckout(t, "put f")
	for _, content := range []string{"a", "b", "c", "d"} {
		c.sh("cp -p f ../was; echo " + content + " 1<>f; touch -r ../was f")
		c.equal("hash", c.scan().Files[0].SHA256, model.HashText(content+"\n"))
	}
}

func TestTheCacheSparesReadingAndSurvivesDamage(t *testing.T) {
	c := newCheckout(t, "put f")
	time.Sleep(time.Until(c.scan().entries[0].stamp.settlesAt()))
	entries := c.scan().entries
	entries[0].SHA256 = "from the cache"
	cache(c.CacheDir).saveEntries(entries)
	c.equal("hash", c.scan().Files[0].SHA256, "from the cache")
	c.sh("printf X | dd of=../cache/scan bs=1 seek=35 conv=notrunc")
	c.equal("hash", c.scan().Files[0].SHA256, model.HashText("x\n"))
}

func TestBadCheckoutsAreRefusedByName(t *testing.T) {
	c := newCheckout(t, `put f; git add f; git commit -qm x; git checkout -qb other; echo 1 >f; git commit -qam 1
		git checkout -q main; echo 2 >f; git commit -qam 2; ! git merge other`)
	c.refuses("f has a merge conflict")
	c.sh("git merge --abort; mkdir assets; dd if=/dev/null of=assets/huge bs=1 seek=2000000000")
	c.refuses("over the limit of 1.0 GiB; most is in assets")
	c.Exclude = []string{"[assets"}
	c.refuses(`"[assets" in the exclude setting`)
	c.Exclude = []string{"assets"}
	c.sends("f")
	c.sh("ln -s f .gitignore")
	c.refuses("the ignore rules cannot be read")
	c.sh("rm .gitignore; echo broken >.git/index")
	c.refuses("index file")
}

func FuzzTheCacheDecodesAnything(f *testing.F) {
	f.Add(string(appendFile(appendNumbers(nil, 1), &model.File{Path: "a/b", Kind: model.RegularFile, SHA256: model.HashText(""), Size: 3})))
	f.Add(string(appendNumbers(nil, 1<<62)))
	f.Fuzz(func(t *testing.T, data string) {
		if files := decodeAll(data, (*decoder).file); len(files) > len(data) {
			t.Errorf("%d files from %d bytes", len(files), len(data))
		}
	})
}
