package engine_test

import (
	"net/http"
	"slices"
	"testing"

	"sandbar/engine"
	"sandbar/providers/emulate"
)

func TestTheTwinOfARepeatedCreateIsListedHereAndDue(t *testing.T) {
	w := onVendor(t, "e2b")
	w.Emulator.Inject(isCreate, 1, emulate.Duplicate)
	eng, wanted := w.Create()
	found, err := eng.Leftovers(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if here, err := eng.List(engine.Scope{}); err != nil || len(here.Rows) != 2 {
		t.Errorf("this checkout lists %d sandboxes: %v", len(here.Rows), err)
	}
	eng.ClearLeftovers(t.Context(), found.Swept(false, false), nil)
	if left := w.Emulator.IDs(); !slices.Equal(left, []string{wanted.ID}) {
		t.Errorf("%v are left, want only %s", left, wanted.ID)
	}
}

func TestARepeatedCreateThatIsRefusedForItsOwnNameSucceeds(t *testing.T) {
	w := onVendor(t, "daytona")
	w.Emulator.Inject(func(r *http.Request) bool { return r.Method == http.MethodPost }, 1, emulate.Duplicate)
	if _, row := w.Create(); !slices.Equal(w.Emulator.IDs(), []string{row.ID}) {
		t.Errorf("%v exist, want only %s", w.Emulator.IDs(), row.ID)
	}
}
