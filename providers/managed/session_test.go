package managed

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"sandbar/providers"
)

func TestResolve(t *testing.T) {
	const saved = `{"serverUrl":"https://saved.test/api","token":"gt_saved"}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
	type env = map[string]string
	for name, c := range map[string]struct {
		fields options
		env    env
		file   string
		// want is the tRPC root and the token, or else part of the error.
		want string
	}{
		"saved":          {file: saved, want: "https://saved.test/api/trpc gt_saved"},
		"BOM and CRLF":   {file: "\ufeff" + saved + "\r\n", want: "https://saved.test/api/trpc gt_saved"},
		"UTF-16":         {file: utf16, want: "https://saved.test/api/trpc gt_saved"},
		"default server": {env: env{tokenVariable: "gt_env"}, want: "https://api.gitterm.dev/trpc gt_env"},
		"blank is unset": {env: env{tokenVariable: " ", serverVariable: " "}, file: saved, want: "https://saved.test/api/trpc gt_saved"},
		"variables":      {env: env{tokenVariable: "gt_env", serverVariable: "https://env.test/trpc/?a#b"}, file: saved, want: "https://env.test/trpc gt_env"},
		"fields": {
			fields: options{ServerURL: "http://localhost:1", Token: "gt_field"},
			env:    env{tokenVariable: "gt_env", serverVariable: "https://env.test"}, want: "http://localhost:1/trpc gt_field",
		},
		"the saved server by name":  {fields: options{ServerURL: "https://saved.test/api/"}, file: saved, want: "https://saved.test/api/trpc gt_saved"},
		"another server by field":   {fields: options{ServerURL: "https://other.test"}, file: saved, want: "`sandbar login --server https://other.test`"},
		"another port by variable":  {env: env{serverVariable: "https://saved.test:8443"}, file: saved, want: "for another server"},
		"plain HTTP":                {fields: options{ServerURL: "http://other.test", Token: "gt_field"}, want: "use https"},
		"logged out":                {want: "not logged in to Gitterm: run `sandbar login`"},
		"damaged":                   {file: saved[:len(saved)-1], want: "cli.json is not JSON"},
		"no token":                  {file: `{"serverUrl":"https://saved.test"}`, want: "cli.json is not JSON with a serverUrl and a token"},
		"damaged, and not required": {env: env{tokenVariable: "gt_env"}, file: "{", want: "https://api.gitterm.dev/trpc gt_env"},
	} {
		t.Run(name, func(t *testing.T) {
			host := providers.Host{Getenv: func(name string) string { return c.env[name] }, Home: t.TempDir()}
			if file := loginFile(host); c.file != "" {
				if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(c.file), 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			got, err := resolve(c.fields, host)
			if err != nil {
				if !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "gt_") {
					t.Errorf("got %v, want %s", err, c.want)
				}
			} else if resolved := got.api().Base.String() + " " + got.token.Reveal(); resolved != c.want {
				t.Errorf("got %s, want %s", resolved, c.want)
			}
		})
	}
}

func FuzzParseLogin(f *testing.F) {
	f.Add([]byte(`{"serverUrl":"https://a.test","token":"gt_a","createdAt":1790000000000}`))
	f.Add([]byte("\xff\xfe{\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if saved, ok := parseLogin(data); ok && (saved.Token == "" || saved.ServerURL == "") {
			t.Errorf("accepted %+v", saved)
		}
	})
}

func FuzzClassify(f *testing.F) {
	f.Add([]byte(`{"error":{"message":"[{\"path\":[0],\"message\":\"m\"}]","data":{"code":"BAD_REQUEST"}}}`))
	f.Add([]byte(`{"error":{"message":"gone","data":{"code":"NOT_FOUND"}}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		failure := providers.Errorf(providers.ErrRefused, "")
		if classify(&http.Response{}, body, failure); errors.Is(failure, providers.ErrNotFound) {
			t.Error("one error alone was taken for a sandbox that is gone")
		}
	})
}
