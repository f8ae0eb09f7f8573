package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// ErrLimit means that a limit on the number of sandboxes has been reached.
var ErrLimit = errors.New("sandbox limit reached")

// intent is a create that has begun and has no record yet. While its process
// lives it holds a slot; if that dies, it shows whose the sandbox is.
type intent struct {
	Token   string        `json:"token"`
	BegunAt model.Time    `json:"begunAt"`
	Record  model.Sandbox `json:"record"`
	Note    model.Note    `json:"note"`

	document records.Document[intent]
	active   bool
}

type intentList []intent

const (
	// intentKept is how long the sandbox of an interrupted create may take to show.
	intentKept = time.Hour
	// listLag is how long a provider's list may omit a new sandbox.
	listLag = 10 * time.Second
)

func (e *Engine) intentDir(acct *account) string {
	return filepath.Join(e.paths.State, "creating", records.Sanitize(acct.Definition.Name+"-"+acct.Name+"-"+acct.fingerprint))
}

func (e *Engine) intents(acct *account) (intentList, error) {
	documents, err := records.Documents[intent](e.intentDir(acct))
	var list intentList
	for _, document := range documents {
		made, found, _ := document.Read()
		if !found {
			continue
		}
		release, _ := document.Hold()
		if made.document, made.active = document, release == nil; release != nil {
			release()
		}
		list = append(list, made)
	}
	return list, err
}

func (list intentList) thatMade(info providers.Info) *intent {
	for i := range list {
		if info.MadeWith(list[i].Token) {
			return &list[i]
		}
	}
	return nil
}

// dropAbandoned forgets interrupted creates whose sandbox now has a record, or
// will never come.
func (list intentList) dropAbandoned(recorded []providers.Info) {
	for _, made := range list {
		found := slices.ContainsFunc(recorded, func(info providers.Info) bool { return info.MadeWith(made.Token) })
		if !made.active && (found || time.Since(made.BegunAt.Time) > intentKept) {
			_ = made.document.Remove()
		}
	}
}

// takeSlot counts and reserves in one step among all of this machine's processes.
// The slot is held until release; keep leaves the intent for a later refresh.
func (e *Engine) takeSlot(ctx context.Context, acct *account, made intent) (release func(keep bool), err error) {
	dir := e.intentDir(acct)
	unlock, err := records.Lock(ctx, filepath.Join(dir, "slots.lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := e.checkSlots(ctx, acct, made.Note.Settings); err != nil {
		return nil, err
	}
	document := records.Document[intent](filepath.Join(dir, made.Token+".json"))
	letGo, err := document.Hold()
	if letGo == nil {
		return nil, fmt.Errorf("reserve a slot: %w", err)
	}
	release = func(keep bool) {
		if !keep {
			_ = document.Remove()
		}
		letGo()
	}
	if err := document.Write(made); err != nil {
		release(false)
		return nil, fmt.Errorf("reserve a slot: %w", err)
	}
	return release, nil
}

func (e *Engine) checkSlots(ctx context.Context, acct *account, settings *model.Settings) error {
	// In this order, a create that ends meanwhile is seen at least once.
	intents, err := e.intents(acct)
	if err != nil {
		return err
	}
	listed, err := acct.client.List(ctx)
	if err != nil {
		return fmt.Errorf("account %s: %w", acct.Name, err)
	}
	listing, err := e.List(Scope{AllProjects: true, Gone: e.caller.Session != ""})
	if err != nil {
		return err
	}
	if err := e.checkChildren(intents, listing.Rows, settings); err != nil {
		return err
	}
	live, tokens := map[string]bool{}, map[string]bool{}
	for _, info := range listed {
		if info.State != model.Terminated && !info.Unclaimed {
			live[info.ID] = true
		}
		if made := intents.thatMade(info); made != nil {
			tokens[made.Token] = true
		}
	}
	now := time.Now()
	for _, row := range listing.Rows {
		if acct.covers(row.Ref) && row.Note.KeyFingerprint == acct.fingerprint && !row.Gone(now) &&
			!acct.caps.OnThisMachine && now.Sub(row.CreatedAt.Time) < listLag {
			live[row.ID], tokens[row.Note.Token] = true, true
		}
	}
	underway := slices.DeleteFunc(intents, func(made intent) bool { return !made.active || tokens[made.Token] })
	if count := len(live) + len(underway); count >= acct.limits.MaxSandboxes {
		return fmt.Errorf("%w: account %s has %d of %d sandboxes. Destroy one (see `sandbar list --all`), or raise limits.maxSandboxes",
			ErrLimit, acct.Name, count, acct.limits.MaxSandboxes)
	}
	return nil
}

// checkRecordedSlots is checkSlots for a create that may yet be denied, and must then
// not have reached the provider. It asks there only to confirm that the account is full.
func (e *Engine) checkRecordedSlots(ctx context.Context, plan *createPlan) error {
	listing, err := e.List(Scope{AllProjects: true, Gone: true})
	if err != nil {
		return err
	}
	if err := e.checkChildren(nil, listing.Rows, &plan.settings); err != nil {
		return err
	}
	now := time.Now()
	live := slices.DeleteFunc(listing.Rows, func(row model.Row) bool { return !plan.acct.covers(row.Ref) || row.Gone(now) })
	if len(live) < plan.acct.limits.MaxSandboxes {
		return nil
	}
	return e.checkSlots(ctx, plan.acct, &plan.settings)
}

// errChildrenSpent is the one limit that waiting for a slot cannot cure.
var errChildrenSpent = errors.New("this session may create no more sandboxes")

// checkChildren applies the limits on what one agent session creates.
func (e *Engine) checkChildren(intents intentList, rows []model.Row, settings *model.Settings) error {
	if e.caller.Session == "" {
		return nil
	}
	// Keyed by token, since a child has both an intent and a record for a moment.
	live, all := map[string]bool{}, map[string]bool{}
	for _, made := range intents {
		if made.active && string(made.Record.SessionID) == e.caller.Session {
			live[made.Token], all[made.Token] = true, true
		}
	}
	now := time.Now()
	for _, row := range rows {
		if string(row.SessionID) == e.caller.Session {
			if all[row.Note.Token] = true; !row.Gone(now) {
				live[row.Note.Token] = true
			}
		}
	}
	switch {
	case len(all) >= settings.MaxTotalChildSessions:
		return fmt.Errorf("%w: it has made %d, the limit set by maxTotalChildSessions", errChildrenSpent, len(all))
	case len(live) >= settings.MaxConcurrentChildSessions:
		return fmt.Errorf("%w: this session holds %d sandboxes, the limit set by maxConcurrentChildSessions. Destroy one first", ErrLimit, len(live))
	}
	return nil
}

// askingOnlyWithRoom returns an engine that, before it first asks anyone about a
// create, makes sure that no limit would refuse it. It reserves nothing, since an
// answer may take hours.
func (e *Engine) askingOnlyWithRoom(plan *createPlan) *Engine {
	caller, checked := e.caller, false
	if caller.Ask == nil {
		return e
	}
	caller.Ask = func(ctx context.Context, request approval.Request) (approval.Decision, error) {
		if !checked {
			checked = true
			err := e.checkRecordedSlots(ctx, plan)
			if curable := errors.Is(err, ErrLimit) && (plan.waitForSlot || plan.replaces != nil); err != nil && !curable {
				return "", err
			}
		}
		return e.caller.Ask(ctx, request)
	}
	return e.As(caller)
}

// reserve takes a slot, freeing one or waiting for one if the plan says so.
func (e *Engine) reserve(ctx context.Context, plan *createPlan) (made intent, release func(keep bool), err error) {
	for replaces := plan.replaces; ; {
		made = e.intend(plan)
		release, err = e.takeSlot(ctx, plan.acct, made)
		if errors.Is(err, ErrLimit) && replaces != nil && !plan.waitForSlot {
			if _, err := e.Destroy(ctx, *replaces); err != nil {
				return made, nil, err
			}
			replaces = nil
			continue
		}
		if !plan.waitForSlot || !errors.Is(err, ErrLimit) {
			return made, release, err
		}
		e.step("waiting for one of the %d slots of %s", plan.acct.limits.MaxSandboxes, plan.acct.Name)
		if err := providers.Sleep(ctx, max(slotPoll, plan.acct.unaskedInterval())); err != nil {
			return made, nil, err
		}
	}
}

func (e *Engine) intend(plan *createPlan) intent {
	now := time.Now()
	made := intent{
		Token:   plan.spec.Token,
		BegunAt: model.At(now),
		Record: model.Sandbox{
			Name:           plan.spec.Name,
			Purpose:        plan.spec.Purpose,
			Project:        model.NullString(e.checkout.Root),
			SessionID:      model.NullString(e.caller.Session),
			PublicPreviews: plan.spec.PublicPreviews,
		},
		Note: model.Note{
			Origin:           plan.origin,
			Token:            plan.spec.Token,
			PausesAtDeadline: plan.spec.PauseAtDeadline,
			Agent:            plan.agent,
			Recipe:           plan.recipe(),
			Settings:         &plan.settings,
			StartedFrom:      plan.spec.Snapshot,
		},
	}
	if plan.origin == model.FromMCP {
		// Gitterm's sidebar matches the agent's own folder exactly.
		made.Record.Project = model.NullString(e.checkout.Dir)
	}
	if plan.spec.Lifetime > 0 {
		made.Note.Deadline = model.At(now.Add(plan.spec.Lifetime))
	}
	return made
}
