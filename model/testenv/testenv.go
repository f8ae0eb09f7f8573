// Package testenv holds what the tests of every package share. Through it a test asks
// for more than Go and git: without that the test is skipped on a developer's
// machine, and fails in CI, which installs everything.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Missing ends a test that lacks something.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI must provide %s", what)
	}
	t.Skipf("needs %s", what)
}

// Need ends the test unless every program is on the PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Missing(t, program)
		}
	}
}

// Variable returns a variable that .ci/run exports, or ends the test.
func Variable(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, name+", which .ci/run sets")
	}
	return value
}
