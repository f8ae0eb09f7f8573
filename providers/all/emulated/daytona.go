package emulated

import "sandbar/providers/daytona/emulator"

func init() { add(emulator.Emulator) }
