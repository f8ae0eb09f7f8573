package railway

import (
	"encoding/json/jsontext"
	"strings"
	"testing"

	"sandbar/providers"
)

func TestTokenMatchesGitterms(t *testing.T) {
	opened, err := open(providers.Account{Key: " example-railway-token\n", Options: jsontext.Value(`{"projectId":"p","environmentId":"e"}`)})
	if err != nil {
		t.Fatal(err)
	}
	const want = "7b2d5e0d11b6dec5e4f2329629ca8a4d32cce4c041181a351c6eeef6d5672eb1"
	if got := opened.(*adapter).identify(serviceNode{Name: "gitterm-sbx-0123456789ab"}, variables{}).token.Reveal(); got != want {
		t.Errorf("the token is %s, want %s", got, want)
	}
}

func TestServerSourceFitsAVariable(t *testing.T) {
	if strings.Contains(serverSource, "${{") || len(serverSource) > 32<<10 {
		t.Errorf("the source (%d bytes) is too long, or holds a reference that Railway would expand", len(serverSource))
	}
}
