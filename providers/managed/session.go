package managed

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	defaultServer  = "https://api.gitterm.dev"
	serverVariable = "GITTERM_SERVER_URL"
	tokenVariable  = "GITTERM_API_TOKEN"
)

// session is a server and the token that may be sent to it.
type session struct {
	server *url.URL
	token  model.Secret
}

// resolve takes the server and the token each from the account, else from the
// environment, else from the saved login.
func resolve(fields options, host providers.Host) (session, error) {
	saved, unusable := readLogin(host)
	server, err := chooseServer(fields.ServerURL, host, saved)
	if err != nil {
		return session{}, err
	}
	if token := firstSet(fields.Token.Reveal(), host.Getenv(tokenVariable)); token != "" {
		return session{server, model.Secret(token)}, nil
	}
	if unusable != nil {
		return session{}, fmt.Errorf("%w: run `sandbar login`, or set %s", unusable, tokenVariable)
	}
	savedServer, err := wire.ParseOrigin(saved.ServerURL)
	if err != nil || savedServer.Scheme != server.Scheme || !strings.EqualFold(savedServer.Host, server.Host) {
		return session{}, fmt.Errorf("the saved Gitterm login is for another server than %s: run `sandbar login --server %s`, or set %s",
			server.Host, server, tokenVariable)
	}
	return session{server, model.Secret(saved.Token)}, nil
}

func chooseServer(asked string, host providers.Host, saved savedLogin) (*url.URL, error) {
	server, err := wire.ParseOrigin(firstSet(asked, host.Getenv(serverVariable), saved.ServerURL, defaultServer))
	if err != nil {
		return nil, fmt.Errorf("the Gitterm server: %w", err)
	}
	return server, nil
}

func firstSet(values ...string) string {
	for i := range values {
		values[i] = strings.TrimSpace(values[i])
	}
	return cmp.Or(values...)
}

// root returns the address of the server's tRPC or REST routes.
func root(server *url.URL, suffix string) *url.URL {
	address := *server
	address.Path = strings.TrimSuffix(address.Path, suffix) + suffix
	return &address
}

func credential(account providers.Account) model.Secret {
	var fields options
	if providers.Decode(account, &fields) != nil {
		return ""
	}
	signedIn, err := resolve(fields, account.Host)
	if err != nil {
		return ""
	}
	return model.Secret(signedIn.server.Host+" ") + signedIn.token
}

// savedLogin is the file that sandbar shares with Gitterm's own tools.
type savedLogin struct {
	ServerURL string  `json:"serverUrl"`
	Token     string  `json:"token"`
	CreatedAt float64 `json:"createdAt"`
}

// loginFile ignores XDG_CONFIG_HOME, as Gitterm does.
func loginFile(host providers.Host) string {
	return filepath.Join(host.Home, ".config", "gitterm", "cli.json")
}

func readLogin(host providers.Host) (savedLogin, error) {
	data, err := os.ReadFile(loginFile(host))
	if errors.Is(err, fs.ErrNotExist) {
		return savedLogin{}, errors.New("not logged in to Gitterm")
	}
	if err != nil {
		return savedLogin{}, fmt.Errorf("cannot read the Gitterm login: %w", err)
	}
	saved, ok := parseLogin(data)
	if !ok {
		// The parser's message is left out because it may quote the token.
		return savedLogin{}, fmt.Errorf("%s is not JSON with a serverUrl and a token", loginFile(host))
	}
	return saved, nil
}

func parseLogin(data []byte) (saved savedLogin, ok bool) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || json.Unmarshal(text, &saved) != nil {
		return savedLogin{}, false
	}
	saved.ServerURL, saved.Token = strings.TrimSpace(saved.ServerURL), strings.TrimSpace(saved.Token)
	return saved, saved.ServerURL != "" && saved.Token != ""
}

// save replaces the login in one step, with a file that only the user can read.
func (s session) save(host providers.Host) error {
	data, err := json.Marshal(savedLogin{s.server.String(), s.token.Reveal(), float64(time.Now().UnixMilli())}, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	path := loginFile(host)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temporary := path + "." + model.RandomHex(12) + ".tmp"
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, data, 0o600); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
