package emulated

import "sandbar/providers/e2b/emulator"

func init() { add(emulator.Emulator) }
