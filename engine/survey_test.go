package engine_test

import (
	"slices"
	"testing"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/model/testenv"
)

func TestWithNoAccountSelectedEachIsAsked(t *testing.T) {
	w := enginetest.New(t)
	w.WriteFile(w.Home+"/.config/sandbar/config.jsonc", `{"accounts": {"one": {"provider": "local"}, "two": {"provider": "local"}}}`)
	refreshed, err := w.Open().Refresh(t.Context(), engine.Scope{})
	testenv.Check(t, err)
	var asked []string
	for _, check := range refreshed.Accounts {
		testenv.Check(t, check.Err)
		asked = append(asked, check.Account)
	}
	if !slices.Contains(asked, "one") || !slices.Contains(asked, "two") {
		t.Errorf("asked %v", asked)
	}
}
