package opencomputer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const tagLimit = 20 * time.Second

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

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	route, body, err := a.createRequest(spec)
	if err != nil {
		return providers.Info{}, err
	}
	made, release, err := a.stake(spec)
	if err != nil {
		return providers.Info{}, err
	}
	defer release()
	created, err := wire.Send[struct {
		sandbox
		issuedToken
	}](ctx, a.api, wire.Request{Method: http.MethodPost, Path: route}, body)
	if err == nil && created.ID == "" {
		err = wire.Malformed("the sandbox")
	}
	if err != nil {
		if !providers.OutcomeUnknown(err) {
			made.drop()
		}
		return providers.Info{}, err
	}
	// Without the id, the claim still has the sandbox shown as unclaimed.
	made.SandboxID = created.ID
	_ = made.save()
	created.StartedAt, created.size = model.At(made.Sent), cmp.Or(created.size, body.size)
	err = a.take(ctx, created.ID, made, created.Token)
	info, _ := a.describe(created.sandbox, made.Tags)
	return info, err
}

func (a *adapter) createRequest(spec providers.Spec) (route string, body createRequest, err error) {
	body.idleTimeout, body.Metadata = idleFor(spec.Lifetime), spec.LabelSet(a.account, 0)
	if !spec.PublicPreviews {
		body.PreviewAuth = previewAuth{"bearer", "auto"}
	}
	wanted := providers.Resources{CPUCores: spec.Resources.CPUCores, MemoryMiB: cmp.Or(spec.Resources.MemoryMiB, a.options.MemoryMB)}
	if wanted != (providers.Resources{}) {
		if body.size = sizeFor(wanted); body.size == (size{}) {
			return "", body, providers.Errorf(providers.ErrUnsent, "OpenComputer's largest size is 4 CPUs and 16384 MiB")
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
	a.tags.Put(id, made.Tags)
	var err error
	if made.Public {
		err = a.putTag(ctx, id, made.Tags, previewTag, publicPreviews)
	} else {
		_, err = a.keepToken(ctx, id, made.Tags, token)
	}
	if err != nil {
		return fmt.Errorf("mark the new sandbox as the account's: %w", err)
	}
	made.drop()
	return nil
}

// settle finishes the interrupted creates whose sandboxes are among the rows, and
// returns the claims that stay open.
func (a *adapter) settle(ctx context.Context, claims claimList, rows []sandbox) (open claimList, err error) {
	for _, made := range claims {
		switch i := slices.IndexFunc(rows, made.proves); {
		case made.underway:
			open = append(open, made)
		case i >= 0 && len(rows[i].Tags) > 0:
			made.drop()
		case i >= 0:
			if err := a.take(ctx, rows[i].ID, made, ""); err != nil {
				// The next list must try again: its ports may be open.
				a.tags.Forget(rows[i].ID)
				return nil, err
			}
			rows[i].Tags = made.Tags
		case time.Since(made.Sent) > claimKept && !slices.ContainsFunc(rows, made.suspects):
			made.drop()
		default:
			open = append(open, made)
		}
	}
	return open, nil
}
