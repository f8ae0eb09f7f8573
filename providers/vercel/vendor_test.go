package vercel_test

import (
	"testing"

	"sandbar/providers/providertest"
	"sandbar/providers/vercel/emulator"
)

func TestOfficialSDKDrivesTheEmulator(t *testing.T) {
	t.Parallel()
	providertest.DriveWithSDK(t, emulator.Emulator)
}
