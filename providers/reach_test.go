package providers

import (
	"errors"
	"testing"

	"sandbar/model"
)

func TestListPages(t *testing.T) {
	pages := map[string][]Info{"": {{ID: "a"}, {ID: "b"}}, "2": {{ID: "b"}, {ID: "c", State: model.Terminated}, {ID: "d"}}}
	next := map[string]string{"": "2"}
	fetch := func(cursor string) ([]Info, string, error) { return pages[cursor], next[cursor], nil }
	if got, err := ListPages(fetch); err != nil || len(got) != 3 || got[2].ID != "d" {
		t.Errorf("got %+v, %v", got, err)
	}
	next["2"] = "2"
	if _, err := ListPages(fetch); !errors.Is(err, ErrUnavailable) {
		t.Errorf("a cursor that repeats gave %v", err)
	}
}
