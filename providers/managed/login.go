package managed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// loginCallLimit bounds each request of a login, which no Client watches over.
const loginCallLimit = 20 * time.Second

var (
	errPending     = errors.New("the code has not been approved yet")
	errCodeExpired = errors.New("the code was denied, or was not approved in time: run `sandbar login` again")
)

type deviceCode struct {
	DeviceCode       string  `json:"deviceCode"`
	UserCode         string  `json:"userCode"`
	VerificationURI  string  `json:"verificationUri"`
	IntervalSeconds  float64 `json:"intervalSeconds"`
	ExpiresInSeconds float64 `json:"expiresInSeconds"`
}

// login signs in by device code. The saved login is replaced only on success.
func login(ctx context.Context, host providers.Host, asked string, show func(providers.LoginPrompt)) (providers.LoginResult, error) {
	saved, _ := readLogin(host)
	server, err := chooseServer(asked, host, saved)
	if err != nil {
		return providers.LoginResult{}, err
	}
	api := wire.API{Base: root(server, "/api"), Classify: func(resp *http.Response, _ []byte, failure *providers.Error) {
		if resp.StatusCode == http.StatusPreconditionRequired {
			failure.Kind = errPending
		}
	}}
	code, err := requestCode(ctx, api)
	if err != nil {
		return providers.LoginResult{}, fmt.Errorf("ask %s for a login code: %w", server, err)
	}
	show(providers.LoginPrompt{Code: model.Printable(code.UserCode), URL: code.VerificationURI})
	token, err := awaitToken(ctx, api, code)
	if err != nil {
		return providers.LoginResult{}, err
	}
	signedIn := session{server, token}
	if err := signedIn.save(host); err != nil {
		return providers.LoginResult{}, fmt.Errorf("save the login: %w", err)
	}
	return providers.LoginResult{User: signedIn.user(ctx), Server: server.String(), File: loginFile(host)}, nil
}

func requestCode(ctx context.Context, api wire.API) (deviceCode, error) {
	code, err := post[deviceCode](ctx, api, "/device/code", struct {
		ClientName string `json:"clientName"`
	}{"sandbar"})
	if err != nil {
		return code, err
	}
	// The address is shown and may be handed to a browser, so it must be a web page.
	page, err := url.Parse(cmp.Or(code.VerificationURI, "https://gitterm.dev/device"))
	if err != nil || page.Scheme != "https" && page.Scheme != "http" || code.DeviceCode == "" || code.UserCode == "" {
		return code, errors.New("the reply is not a Gitterm server's")
	}
	code.VerificationURI = model.Printable(page.String())
	return code, nil
}

func awaitToken(ctx context.Context, api wire.API, code deviceCode) (model.Secret, error) {
	interval := seconds(min(max(cmp.Or(code.IntervalSeconds, 5), 1), 60))
	// A denied code is answered like a pending one, so only the deadline ends the wait.
	deadline := time.Now().Add(seconds(min(cmp.Or(code.ExpiresInSeconds, 600), 3600)))
	for time.Now().Before(deadline) {
		if err := providers.Sleep(ctx, interval); err != nil {
			return "", err
		}
		reply, err := post[struct {
			AccessToken model.Secret `json:"accessToken"`
		}](ctx, api, "/device/token", struct {
			DeviceCode string `json:"deviceCode"`
		}{code.DeviceCode})
		switch {
		case errors.Is(err, errPending):
		case err != nil:
			return "", fmt.Errorf("wait for the code to be approved: %w", err)
		case reply.AccessToken == "":
			return "", errors.New("the server approved the code but sent no token")
		default:
			return reply.AccessToken, nil
		}
	}
	return "", errCodeExpired
}

func post[Reply, Body any](ctx context.Context, api wire.API, path string, body Body) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, loginCallLimit)
	defer cancel()
	return wire.Send[Reply](ctx, api, wire.Request{Method: http.MethodPost, Path: path}, body)
}

// user names who signed in. The login is good without it, so a failure gives "".
func (s session) user(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, loginCallLimit)
	defer cancel()
	me, _ := call[struct {
		Email string `json:"email"`
		Name  string `json:"name"`
	}](ctx, s.api(), wire.Request{Path: "/agent.me"})
	return model.Printable(cmp.Or(me.Email, me.Name))
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
