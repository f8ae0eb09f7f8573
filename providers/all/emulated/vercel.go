package emulated

import "sandbar/providers/vercel/emulator"

func init() { add(emulator.Emulator) }
