package opencomputer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	// tokenVariable marks a sandbox from its first moment, which tags cannot.
	tokenVariable = "SANDBAR_CREATE_TOKEN"
	tagLimit      = 20 * time.Second
	clockSkew     = 30 * time.Second
	// createLimit is how long the service may work on a create after losing its client.
	createLimit = 2 * time.Minute
)

type size struct {
	CPUCount int `json:"cpuCount,omitzero"`
	MemoryMB int `json:"memoryMB,omitzero"`
}

// sizeFor returns the smallest size that holds the request, or zero if none does.
func sizeFor(wanted providers.Resources) size {
	memory := cmp.Or(wanted.MemoryMiB, 4096)
	for _, offered := range []size{{1, 1024}, {1, 4096}, {2, 8192}, {4, 16384}} {
		if float64(offered.CPUCount) >= wanted.CPUCores && offered.MemoryMB >= memory {
			return offered
		}
	}
	return size{}
}

type previewAuth struct {
	Scheme string `json:"scheme"`
	Token  string `json:"token"`
}

type createRequest struct {
	size
	idleTimeout
	TemplateID  string             `json:"templateID,omitzero"`
	Snapshot    string             `json:"snapshot,omitzero"`
	DiskMB      int                `json:"diskMB,omitzero"`
	Envs        map[string]string  `json:"envs"`
	Metadata    providers.LabelSet `json:"metadata"`
	PreviewAuth previewAuth        `json:"previewAuth,omitzero"`
}

// idleTimeout is the only limit that the service has. Zero would switch it off.
type idleTimeout struct {
	Seconds int `json:"timeout"`
}

func idleFor(lifetime time.Duration) idleTimeout {
	return idleTimeout{int(math.Ceil(max(lifetime, time.Minute).Seconds()))}
}

// claim is a create, from before its request until its sandbox has been tagged.
type claim struct {
	tags   providers.LabelSet
	public bool
	sent   time.Time
	// denied holds the sandboxes that said no. Asking again would keep them awake.
	denied *providers.Memo[struct{}]
}

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	route, body, err := a.createRequest(spec)
	if err != nil {
		return providers.Info{}, err
	}
	made := claim{tags: spec.LabelSet(a.account, 0), public: spec.PublicPreviews, sent: time.Now(), denied: new(providers.Memo[struct{}])}
	created, err := wire.Send[struct {
		sandbox
		issuedToken
	}](ctx, a.api, wire.Request{Method: http.MethodPost, Path: route}, body)
	if err == nil && created.ID == "" {
		err = malformed("sandbox")
	}
	if err != nil {
		if providers.OutcomeUnknown(err) {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.claims = append(a.claims, made)
		}
		return providers.Info{}, err
	}
	created.StartedAt, created.size = model.At(made.sent), cmp.Or(created.size, body.size)
	err = a.take(ctx, created.ID, made, created.Token)
	info, _ := a.describe(created.sandbox, made.tags)
	return info, err
}

func (a *adapter) createRequest(spec providers.Spec) (route string, body createRequest, err error) {
	body.idleTimeout, body.Metadata = idleFor(spec.Lifetime), spec.LabelSet(a.account, 0)
	body.Envs = map[string]string{tokenVariable: spec.Token}
	if !spec.PublicPreviews {
		body.PreviewAuth = previewAuth{"bearer", "auto"}
	}
	wanted := providers.Resources{CPUCores: spec.Resources.CPUCores, MemoryMiB: cmp.Or(spec.Resources.MemoryMiB, a.options.MemoryMB)}
	if wanted != (providers.Resources{}) {
		if body.size = sizeFor(wanted); body.size == (size{}) {
			return "", body, providers.Errorf(providers.ErrRefused, "OpenComputer's largest size is 4 CPUs and 16384 MiB")
		}
	}
	if spec.Snapshot != "" {
		_, checkpoint := splitSnapshotID(spec.Snapshot)
		return "/sandboxes/from-checkpoint/" + url.PathEscape(checkpoint), body, nil
	}
	body.TemplateID, body.Snapshot, body.DiskMB = a.options.Template, a.options.Snapshot, a.options.DiskMB
	return "/sandboxes", body, nil
}

// take makes a new sandbox the account's: it closes its ports, where the create
// gave no token to show that they are closed, and tags it. It goes on when ctx ends,
// because nobody would find the sandbox without its tags.
func (a *adapter) take(ctx context.Context, id string, made claim, token model.Secret) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tagLimit)
	defer cancel()
	a.tags.Put(id, made.tags)
	var err error
	if made.public {
		err = a.putTag(ctx, id, made.tags, previewTag, publicPreviews)
	} else {
		_, err = a.keepToken(ctx, id, made.tags, token)
	}
	if err != nil {
		return fmt.Errorf("mark the new sandbox as the account's: %w", err)
	}
	return nil
}

// settleClaims takes an untagged sandbox if it came from a create of this process
// whose reply was lost, and then returns its tags.
func (a *adapter) settleClaims(ctx context.Context, row sandbox) (providers.LabelSet, error) {
	a.mu.Lock()
	claims := slices.Clone(a.claims)
	a.mu.Unlock()
	for _, made := range claims {
		ours, err := a.cameFrom(ctx, row, made)
		if err != nil {
			return nil, err
		}
		if !ours {
			continue
		}
		if err := a.take(ctx, row.ID, made, ""); err != nil {
			// The next list must try again: its ports may be open.
			a.tags.Forget(row.ID)
			return nil, err
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.claims = slices.DeleteFunc(a.claims, func(c claim) bool { return c.denied == made.denied })
		return made.tags, nil
	}
	return nil, nil
}

// cameFrom has to ask the sandbox where the service shows no metadata. It asks once,
// only one that is awake and began with the request, and learns nothing but yes or no.
func (a *adapter) cameFrom(ctx context.Context, row sandbox, made claim) (bool, error) {
	token := made.tags[providers.TokenLabel]
	if row.Metadata != nil {
		return row.Metadata[providers.TokenLabel] == token, nil
	}
	inTime := row.StartedAt.After(made.sent.Add(-clockSkew)) && row.StartedAt.Before(made.sent.Add(createLimit))
	if _, denied := made.denied.Get(row.ID); denied || !inTime || row.Status != "running" {
		return false, nil
	}
	code, err := a.execute(ctx, row.ID, providers.Command{
		Script: `test "$` + tokenVariable + `" = ` + model.Quote(token), Stdout: io.Discard, Stderr: io.Discard, Timeout: 10 * time.Second,
	})
	if err == nil && code != 0 {
		made.denied.Put(row.ID, struct{}{})
	}
	return err == nil && code == 0, err
}
