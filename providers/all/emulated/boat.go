package emulated

import "sandbar/providers/boat/emulator"

func init() { add(emulator.Emulator) }
