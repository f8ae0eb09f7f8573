package emulated

import "sandbar/providers/managed/emulator"

func init() { add(emulator.Emulator) }
