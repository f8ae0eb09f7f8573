package emulated

import "sandbar/providers/modal/emulator"

func init() { add(emulator.Emulator) }
