// Package emulated lists the emulators, for tests and the benchmark. Each is
// added by a file of its own, named after its adapter.
package emulated

import (
	"slices"

	"sandbar/providers/emulate"
)

var emulators []emulate.Emulator

func add(emulator emulate.Emulator) { emulators = append(emulators, emulator) }

// All returns every emulator, in the order of their names.
func All() []emulate.Emulator { return slices.Clone(emulators) }

// Find returns the emulator of the adapter with that name.
func Find(name string) (emulate.Emulator, bool) {
	for _, emulator := range emulators {
		if emulator.Name() == name {
			return emulator, true
		}
	}
	return emulate.Emulator{}, false
}
