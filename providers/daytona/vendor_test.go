package daytona_test

import (
	"strings"
	"testing"

	"sandbar/providers/daytona/emulator"
	"sandbar/providers/providertest"
	"sandbar/providers/providertest/openapi"
)

func TestOfficialSDKDrivesTheEmulator(t *testing.T) {
	t.Parallel()
	providertest.DriveWithSDK(t, emulator.Emulator)
}

func TestTrafficFollowsTheOpenAPIDocuments(t *testing.T) {
	t.Parallel()
	api, toolbox := openapi.Load(t, "daytona/api.json"), openapi.Load(t, "daytona/toolbox.json")
	for _, exchange := range providertest.Traffic(t, emulator.Emulator) {
		spec, path := api, strings.TrimPrefix(exchange.URL.EscapedPath(), "/api")
		if inside, ok := strings.CutPrefix(path, "/toolbox/"); ok {
			_, route, _ := strings.Cut(inside, "/")
			spec, path = toolbox, "/"+route
		}
		if err := spec.Check(path, exchange); err != nil {
			t.Errorf("%s %s: %.400v", exchange.Method, exchange.URL, err)
		}
	}
}
