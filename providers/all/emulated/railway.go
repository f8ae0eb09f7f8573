package emulated

import "sandbar/providers/railway/emulator"

func init() { add(emulator.Emulator) }
