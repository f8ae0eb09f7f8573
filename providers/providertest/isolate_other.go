//go:build !linux

package providertest

import "testing"

// Isolate skips the test, since only Linux has network namespaces.
func Isolate(t *testing.T) bool {
	t.Skip("needs Linux")
	return false
}
