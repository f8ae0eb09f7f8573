// Package railway is the adapter for Railway. A sandbox is an ordinary service,
// managed through GraphQL, that runs a small command server. The API allows few
// requests an hour, so everything that can go to that server does.
package railway

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	defaultAPI   = "https://backboard.railway.com/graphql/v2"
	defaultImage = "node:22-bookworm-slim"
	serverPort   = 8080
	// maxCall stays clear of the 15 minutes that Railway's edge allows a request.
	maxCall = 10 * time.Minute
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:        "railway",
	Title:       "Railway",
	Mode:        model.Direct,
	KeyVariable: "RAILWAY_API_TOKEN",
	Fields: []providers.Field{
		{Name: "projectId", Kind: providers.StringField, Required: true, Variable: "RAILWAY_PROJECT_ID", Help: "Project that holds the sandboxes."},
		{Name: "environmentId", Kind: providers.StringField, Required: true, Variable: "RAILWAY_ENVIRONMENT_ID", Help: "Environment that they are deployed in."},
		providers.UnboundedLifetimeField,
		{Name: "image", Kind: providers.StringField, Help: "Container image with Node.js, in place of " + defaultImage + "."},
		{Name: "apiUrl", Kind: providers.StringField, Help: "Address of the API, in place of " + defaultAPI + "."},
	},
	Capabilities: capabilities,
	Open:         open,
}

// capabilities are those of Gitterm's command server, which a sandbox may run in place of ours.
func capabilities(providers.Account) providers.Capabilities {
	return providers.Capabilities{
		Home:          "/root",
		Expiry:        providers.ExpiryNone,
		MaxLifetime:   24 * time.Hour,
		Pause:         providers.PauseLosesFiles,
		Previews:      providers.PreviewsPrivate,
		ReservedPorts: []int{serverPort},
		TextOutput:    true,
		Secrets:       providers.SecretsInEnv,
		MaxScript:     providers.MaxLineScript,
		// The server cuts at about 16 MiB, and JSON may spell one byte with six.
		MaxOutput:             wire.MaxReply/6 - 1<<10,
		MaxWrite:              32 << 20,
		MaxCall:               maxCall,
		LifecycleCallsPerHour: 100, // the free plan's
	}
}

type options struct {
	ProjectID     string `json:"projectId"`
	EnvironmentID string `json:"environmentId"`
	Image         string `json:"image"`
	APIURL        string `json:"apiUrl"`
}

type adapter struct {
	options
	account  string
	key      model.Secret
	api      wire.API
	services providers.Memo[service]
}

func open(account providers.Account) (providers.Provider, error) {
	a := &adapter{account: account.Name, key: model.Secret(strings.TrimSpace(account.Key.Reveal()))}
	if err := providers.Decode(account, &a.options); err != nil {
		return nil, err
	}
	switch {
	case a.ProjectID == "":
		return nil, fmt.Errorf("account %s: Railway needs projectId", account.Name)
	case a.EnvironmentID == "":
		return nil, fmt.Errorf("account %s: Railway needs environmentId", account.Name)
	}
	address := cmp.Or(a.APIURL, defaultAPI)
	if !strings.Contains(address, "://") {
		address = "https://" + address // as Gitterm's documentation writes it
	}
	account.Key = a.key
	var err error
	if a.api, err = wire.Bearer(account, "apiUrl", address, classify); err != nil {
		return nil, err
	}
	return a, nil
}
