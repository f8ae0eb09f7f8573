package emulated

import "sandbar/providers/exedev/emulator"

func init() { add(emulator.Emulator) }
