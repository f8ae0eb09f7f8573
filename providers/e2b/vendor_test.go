package e2b_test

import (
	"net/http"
	"strings"
	"testing"

	"sandbar/providers/e2b/emulator"
	"sandbar/providers/providertest"
	"sandbar/providers/providertest/openapi"
)

func TestOfficialSDKDrivesTheEmulator(t *testing.T) {
	t.Parallel()
	providertest.DriveWithSDK(t, emulator.Emulator)
}

func TestTrafficFollowsTheOpenAPIDocuments(t *testing.T) {
	t.Parallel()
	control, envd := openapi.Load(t, "e2b/openapi.yml"), openapi.Load(t, "e2b/envd.yaml")
	for _, exchange := range providertest.Traffic(t, emulator.Emulator) {
		spec, path := control, exchange.URL.EscapedPath()
		switch {
		case strings.HasPrefix(path, "/process.Process/"):
			continue // No document covers the Connect calls.
		case exchange.Header.Get("E2b-Sandbox-Id") != "":
			spec = envd
		case exchange.Method == http.MethodPost:
			// The document has create and connect only without their version.
			path = strings.TrimPrefix(path, "/v2")
		}
		if err := spec.Check(path, exchange); err != nil {
			t.Errorf("%s %s: %.400v", exchange.Method, exchange.URL, err)
		}
	}
}
