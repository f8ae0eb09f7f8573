package proxy

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sandbar/providers"
)

// Placeholder is what a sandbox holds in place of a secret, in agents-sandbox's form.
func Placeholder(name string) string { return "$MSB_" + name }

// secrets has the longest name first, since one name may begin with another.
type secrets []providers.GuardedSecret

func newSecrets(given []providers.GuardedSecret) secrets {
	return slices.SortedFunc(slices.Values(given), func(a, b providers.GuardedSecret) int { return cmp.Compare(len(b.Name), len(a.Name)) })
}

func allows(secret providers.GuardedSecret, host string) bool {
	return slices.ContainsFunc(secret.Hosts, func(pattern string) bool { return providers.MatchesHost(pattern, host) })
}

func (s secrets) concern(host string) bool {
	return slices.ContainsFunc(s, func(secret providers.GuardedSecret) bool { return allows(secret, host) })
}

// insert puts values in place of the placeholders in a request's headers. It fails,
// naming the secret, for one that may not go to the host or would go in the clear.
func (s secrets) insert(header http.Header, host string, private bool) (err error) {
	fill := func(text string) string {
		var filled strings.Builder
		for text != "" {
			at := strings.Index(text, Placeholder(""))
			if at < 0 {
				break
			}
			filled.WriteString(text[:at])
			text = text[at:]
			i := slices.IndexFunc(s, func(secret providers.GuardedSecret) bool { return strings.HasPrefix(text, Placeholder(secret.Name)) })
			switch {
			case i < 0:
				filled.WriteByte(text[0])
				text = text[1:]
				continue
			case !allows(s[i], host):
				err = fmt.Errorf("%s is a secret for %s only", s[i].Name, strings.Join(s[i].Hosts, ", "))
			case !private:
				err = fmt.Errorf("%s is a secret, and goes only over HTTPS", s[i].Name)
			}
			filled.WriteString(s[i].Value.Reveal())
			text = text[len(Placeholder(s[i].Name)):]
		}
		return filled.String() + text
	}
	for name, values := range header {
		if slices.Contains([]string{"Upgrade", "Connection", "Te", "Trailer"}, name) {
			// These are for the proxy itself, whose errors quote them to the sandbox.
			continue
		}
		for i, value := range values {
			scheme, encoded, _ := strings.Cut(value, " ")
			if login, notBase64 := base64.StdEncoding.DecodeString(encoded); name == "Authorization" && strings.EqualFold(scheme, "Basic") && notBase64 == nil {
				values[i] = scheme + " " + base64.StdEncoding.EncodeToString([]byte(fill(string(login))))
			} else {
				values[i] = fill(value)
			}
		}
	}
	return err
}
