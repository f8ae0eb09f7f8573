package exedev

import (
	"encoding/json/jsontext"
	"errors"
	"testing"

	"github.com/kballard/go-shellquote"

	"sandbar/model"
	"sandbar/providers"
)

func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", "a b", `it's "$x" \`, "''\n;"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if words, err := shellquote.Split(quote(text)); err != nil || len(words) != 1 || words[0] != text {
			t.Errorf("%q is read as %q, error %v", text, words, err)
		}
	})
}

func FuzzMerge(f *testing.F) {
	for _, seed := range []string{``, `{"error":"a\u001b[2Jb"}{"failed":["x"]}`, `{"error":"x","code":"vm_not_found"}`, `{"vms":[`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		err := new(adapter).merge(body, func(jsontext.Value) error { return nil })
		if _, classified := errors.AsType[*providers.Error](err); err != nil && (!classified || err.Error() != model.Printable(err.Error())) {
			t.Errorf("%q gave %q", body, err)
		}
	})
}
