package e2b

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

func (a *adapter) Port(ctx context.Context, id string, port int, _ providers.Visibility) (providers.Endpoint, error) {
	found, info, err := a.get(ctx, id)
	if err == nil {
		err = info.Usable()
	}
	if err != nil {
		return providers.Endpoint{}, err
	}
	origin, err := a.portOrigin(found.handle, port)
	if err != nil {
		return providers.Endpoint{}, err
	}
	if !found.Network.AllowPublicTraffic {
		if found.TrafficToken, err = a.trafficToken(ctx, info); err != nil {
			return providers.Endpoint{}, err
		}
	}
	if found.Network.AllowPublicTraffic || found.TrafficToken == "" {
		return providers.Endpoint{URL: origin, BrowserURL: origin.String(), Public: true}, nil
	}
	return providers.Endpoint{URL: origin, Header: http.Header{"E2b-Traffic-Access-Token": {found.TrafficToken.Reveal()}}}, nil
}

// trafficToken has to connect, since nothing else gives the token. Asking for a little
// less than the time left moves no deadline.
func (a *adapter) trafficToken(ctx context.Context, info providers.Info) (model.Secret, error) {
	left := int((time.Until(info.ExpiresAt) - connectMargin).Seconds())
	if left < 1 {
		return "", providers.Errorf(providers.ErrRefused, "the sandbox is about to end; extend it first")
	}
	connected, resumed, err := a.connect(ctx, info.ID, left)
	if resumed {
		// It was paused after the lookup, and only this process knows that it woke.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		return "", cmp.Or[error](a.Pause(ctx, info.ID), providers.Errorf(providers.ErrNotRunning, "it is paused"))
	}
	return connected.TrafficToken, err
}

// connectMargin keeps a connect from arriving after the deadline, when it would
// resume a sandbox that had just paused.
const connectMargin = 10 * time.Second

func (a *adapter) portOrigin(h handle, port int) (*url.URL, error) {
	origin := url.URL{Scheme: "https", Host: strconv.Itoa(port) + "-" + h.ID + "." + cmp.Or(h.Domain, a.domain)}
	if wire.IsLoopback(origin.Hostname()) {
		origin.Scheme = a.control.Base.Scheme
	}
	return wire.ParseOrigin(origin.String())
}
