package emulated

import "sandbar/providers/opencomputer/emulator"

func init() { add(emulator.Emulator) }
