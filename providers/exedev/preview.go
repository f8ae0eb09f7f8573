package exedev

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// previewKey opens every port of one VM.
type previewKey struct {
	Token     model.Secret `json:"token"`
	ExpiresAt model.Time   `json:"expires_at"`
}

const (
	keyLabelDigits = 8
	renewalMargin  = 10 * time.Minute
)

func (a *adapter) Port(ctx context.Context, name string, port int, _ providers.Visibility) (providers.Endpoint, error) {
	if port < minPort || port > maxPort {
		return providers.Endpoint{}, providers.Errorf(providers.ErrRefused, "exe.dev previews only ports %d to %d, not %d", minPort, maxPort, port)
	}
	info, err := a.Get(ctx, name)
	if err = cmp.Or(err, info.RequireRunning()); err != nil {
		return providers.Endpoint{}, err
	}
	key, ok := a.keys.Get(name)
	if !ok || !key.ExpiresAt.IsZero() && time.Until(key.ExpiresAt.Time) < renewalMargin {
		if key, err = a.mint(ctx, name); err != nil {
			return providers.Endpoint{}, err
		}
		a.keys.Put(name, key)
	}
	endpoint := providers.Endpoint{
		URL:    &url.URL{Scheme: "https", Host: name + ".exe.xyz:" + strconv.Itoa(port)},
		Header: http.Header{"X-Exedev-Authorization": {"Bearer " + key.Token.Reveal()}},
	}
	if api := a.api.Base; api.Scheme == "http" {
		// An API on this machine stands in for all of exe.dev, its proxy included.
		endpoint.URL.Scheme = api.Scheme
		endpoint.Dial = func(ctx context.Context) (net.Conn, error) {
			return wire.Transport.DialContext(ctx, "tcp", net.JoinHostPort(api.Hostname(), cmp.Or(api.Port(), "80")))
		}
		return endpoint, nil
	}
	// A browser that is signed in to exe.dev needs no key.
	endpoint.BrowserURL = endpoint.URL.String() + "/"
	return endpoint, nil
}

func (a *adapter) mint(ctx context.Context, name string) (previewKey, error) {
	generate := func(expiry string) (previewKey, error) {
		return call[previewKey](ctx, a, "ssh-key generate-api-key",
			"--vm="+name+" --label="+name+"-"+model.RandomHex(keyLabelDigits)+" --exp="+expiry)
	}
	key, err := generate("never")
	if errors.Is(err, providers.ErrRefused) && strings.Contains(err.Error(), "outlives") {
		// A key cannot outlive the token that mints it.
		if key, err = generate("1h"); key.ExpiresAt.IsZero() {
			key.ExpiresAt = model.At(time.Now().Add(time.Hour))
		}
	}
	if err == nil && key.Token == "" {
		err = errMalformed
	}
	return key, err
}

// removeKeys removes the preview keys of a deleted VM, whoever minted them. They
// open nothing any more, so only a rate limit, which is worth a repeat, fails it.
func (a *adapter) removeKeys(ctx context.Context, name string) error {
	a.keys.Forget(name)
	reply, err := call[struct {
		Keys []struct {
			Name string `json:"name"`
		} `json:"ssh_keys"`
	}](ctx, a, "ssh-key list", "--json")
	for _, key := range reply.Keys {
		digits, ours := strings.CutPrefix(key.Name, name+"-")
		if ours && len(digits) == keyLabelDigits && strings.Trim(digits, "0123456789abcdef") == "" && !errors.Is(err, providers.ErrRateLimited) {
			_, err = call[wire.None](ctx, a, "ssh-key remove", key.Name)
		}
	}
	if errors.Is(err, providers.ErrRateLimited) {
		return err
	}
	return nil
}
