package opencomputer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const lookupsAtOnce = 8

type sandbox struct {
	size
	ID        string     `json:"sandboxID"`
	Status    string     `json:"status"`
	StartedAt model.Time `json:"startedAt"`
	// The hosted service leaves out Tags and Metadata.
	Tags     providers.LabelSet `json:"tags"`
	Metadata providers.LabelSet `json:"metadata"`
}

func (s sandbox) gone() bool { return s.Status == "stopped" }

// describe also notes whether a sandbox of the account is awake.
func (a *adapter) describe(row sandbox, tags providers.LabelSet) (info providers.Info, owned bool) {
	info = providers.Info{
		ID: row.ID, State: model.Pending, CreatedAt: row.StartedAt.Time,
		Resources: providers.Resources{CPUCores: float64(row.CPUCount), MemoryMiB: row.MemoryMB},
	}
	switch row.Status {
	case "running":
		info.State = model.Running
	case "hibernated":
		info.State = model.Paused
	default:
		info.Detail, info.Broken = model.Printable(row.Status), row.Status == "error"
	}
	if owned = tags.Describe(a.account, &info); owned && info.State == model.Running {
		a.sawAwake(row.ID)
	} else {
		a.awake.Forget(row.ID)
	}
	return info, owned
}

// Get asks for the sandbox and, the first time, for its tags, in one round trip.
func (a *adapter) Get(ctx context.Context, id string) (providers.Info, error) {
	var tags providers.LabelSet
	var tagged errgroup.Group
	tagged.Go(func() (err error) {
		tags, err = a.tagsOf(ctx, id)
		return err
	})
	row, err := wire.Fetch[sandbox](ctx, a.api, at(http.MethodGet, id, ""))
	tagsErr := tagged.Wait()
	switch {
	case errors.Is(err, errMissing) || err == nil && row.gone():
		a.awake.Forget(id)
		return providers.Info{}, providers.ErrNotFound
	case err != nil:
		return providers.Info{}, err
	case row.ID == "":
		return providers.Info{}, wire.Malformed("the sandbox")
	case len(row.Tags) > 0:
		tags = row.Tags
	case tagsErr != nil:
		return providers.Info{}, tagsErr
	case len(tags) == 0:
		tags = row.Metadata
	}
	info, owned := a.describe(row, tags)
	if owned {
		return info, nil
	}
	claims, err := a.claims()
	if row.Tags = tags; claims.suspect(row) {
		return unclaimed(info), nil
	}
	return providers.Info{}, cmp.Or(err, providers.ErrForeign)
}

func unclaimed(info providers.Info) providers.Info {
	info.State, info.Broken, info.Unclaimed = model.Pending, true, true
	info.Detail = "it has no tags, and began during a create that was interrupted"
	return info
}

// own is Get for a call that acts on the sandbox.
func (a *adapter) own(ctx context.Context, id string) (providers.Info, error) {
	info, err := a.Get(ctx, id)
	if info.Unclaimed {
		return providers.Info{}, providers.ErrForeign
	}
	return info, err
}

func (a *adapter) tagsOf(ctx context.Context, id string) (providers.LabelSet, error) {
	if tags, ok := a.tags.Get(id); ok {
		return tags, nil
	}
	return a.fetchTags(ctx, id)
}

func (a *adapter) fetchTags(ctx context.Context, id string) (providers.LabelSet, error) {
	reply, err := wire.Fetch[struct {
		Tags providers.LabelSet `json:"tags"`
	}](ctx, a.api, at(http.MethodGet, id, "/tags"))
	if err == nil && len(reply.Tags) > 0 {
		a.tags.Put(id, reply.Tags)
	}
	return reply.Tags, err
}

// putTag stores all of tags, and one more. The call is safe to repeat, and is
// repeated here because a Create around it is not.
func (a *adapter) putTag(ctx context.Context, id string, tags providers.LabelSet, name, value string) (err error) {
	all := providers.LabelSet{}
	maps.Copy(all, tags)
	all[name] = value
	for _, wait := range []time.Duration{0, 200 * time.Millisecond, time.Second} {
		if providers.Sleep(ctx, wait) != nil {
			return ctx.Err()
		}
		_, err = wire.Send[wire.None](ctx, a.api, at(http.MethodPut, id, "/tags"), all)
		if !errors.Is(err, providers.ErrUnavailable) && !errors.Is(err, providers.ErrRateLimited) {
			break
		}
	}
	return err
}

func (a *adapter) List(ctx context.Context) ([]providers.Info, error) {
	rows, err := wire.Fetch[[]sandbox](ctx, a.api, wire.Request{Path: "/sandboxes"})
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, sandbox.gone)
	// Between the rows and their tags, so that a create which ends meanwhile shows in one.
	claims, err := a.claims()
	if err != nil {
		return nil, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(lookupsAtOnce)
	for i := range rows {
		group.Go(func() (err error) {
			if rows[i].Tags == nil {
				rows[i].Tags, err = a.tagsOf(groupCtx, rows[i].ID)
			}
			if errors.Is(err, errMissing) || errors.Is(err, providers.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if claims, err = a.settle(ctx, claims, rows); err != nil {
		return nil, err
	}
	var listed []providers.Info
	for _, row := range rows {
		labels := row.Tags
		if len(labels) == 0 {
			labels = row.Metadata
		}
		if info, owned := a.describe(row, labels); owned {
			listed = append(listed, info)
		} else if claims.suspect(row) && !claims.awaited(row) {
			listed = append(listed, unclaimed(info))
		}
	}
	return listed, nil
}

func (a *adapter) Destroy(ctx context.Context, id string) error {
	if tags, _ := a.tags.Get(id); !tags.Describe(a.account, &providers.Info{}) {
		if _, err := a.Get(ctx, id); err != nil {
			return err
		}
	}
	a.awake.Forget(id)
	_ = os.Remove(a.pausing(id).Path())
	_, err := wire.Fetch[wire.None](ctx, a.api, at(http.MethodDelete, id, ""))
	if errors.Is(err, errMissing) {
		return providers.ErrNotFound
	}
	return err
}
