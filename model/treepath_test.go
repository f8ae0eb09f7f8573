package model

import (
	"strings"
	"testing"
)

func TestLinksThatMayLeaveTheTree(t *testing.T) {
	for target, inside := range map[string]bool{
		"b": true, "../c/d": true, "./../c": true, "..": true,
		"../..": false, "/etc": false, "../.git/config": false,
		// With a/up a link to "..", this is beside the checkout.
		"up/../secret": false,
	} {
		if LinkStaysInside("a/link", target) != inside {
			t.Errorf("a link to %s: want %t", target, inside)
		}
	}
}

func TestAPathHasALimit(t *testing.T) {
	longest := strings.Repeat("a/", MaxPath/2) + "a"
	if !IsTreePath(longest) || IsTreePath(longest+"a") {
		t.Errorf("the limit is not %d", MaxPath)
	}
}
