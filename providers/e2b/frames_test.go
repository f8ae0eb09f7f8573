package e2b

import (
	"bytes"
	"errors"
	"testing"

	"sandbar/providers"
)

func TestExitCodes(t *testing.T) {
	for end, want := range map[string]int{
		`{"exited":true,"status":"exit status 0"}`:                 0,
		`{"exitCode":3,"exited":true,"error":"exit status 3"}`:     3,
		`{"exitCode":-1,"status":"signal: killed"}`:                137,
		`{"exitCode":-1,"status":"signal: terminated","error":""}`: 143,
		`{}`: 137,
	} {
		got, err := readMessage(bytes.NewReader(frame([]byte(`{"event":{"end":` + end + `}}`))))
		if err != nil || got.Event.End.code() != want {
			t.Errorf("%s gave %+v, %v; want %d", end, got.Event.End, err, want)
		}
	}
}

func FuzzReadMessage(f *testing.F) {
	f.Add(frame([]byte(`{"event":{"data":{"stdout":"aGk="}}}`)))
	f.Add([]byte("\x02\x00\x00\x00\x02{}"))
	f.Add([]byte("\x00\xff\xff\xff\xff"))
	f.Add([]byte("\x00\x00\x00\x00\x09{"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		got, err := readMessage(bytes.NewReader(stream))
		if err != nil && !errors.Is(err, providers.ErrUnavailable) || len(got.Event.Data.Stdout) > len(stream) {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}
