package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// detachLimit bounds the last look, which goes on even after an interrupt.
const detachLimit = 2 * time.Minute

// deadlineDeletes reports a provider at which an agent's work outlasts the deadline only
// if a process on this machine saves it. There the agent works only while it has a client.
func deadlineDeletes(caps providers.Capabilities) bool {
	return !caps.OnThisMachine && caps.Expiry == providers.ExpiryHard && !caps.PausesAtDeadline
}

// Close takes a last look at the cost and the changes, and stops the sandbox if the
// setup says to. Otherwise the sandbox carries on, and so does its server where no
// deadline would delete the work.
func (s *AgentSession) Close(ctx context.Context) error {
	s.release()
	e := s.e
	e.offerUpgrade(s.builds, s.box.Profile.Name)
	row, err := e.Row(s.Ref)
	if err != nil {
		return err
	}
	ended := s.launch.Leased && s.finishWork(ctx, row)
	err = s.lastLook(ctx, row, ended)
	switch {
	case errors.Is(err, ErrGone):
		e.mentionStaged(s.box.Profile.Name)
		return nil
	case errors.Is(err, ErrPaused):
		return nil
	case err == nil && s.autoStop.Enabled:
		err = s.stopWhenIdle(ctx, row)
	}
	e.mentionBill(row)
	return err
}

// finishWork has the last client wait for the sessions at work, and then end the agent.
func (s *AgentSession) finishWork(ctx context.Context, row model.Row) (wasLast bool) {
	stopWatching := s.watch(ctx)
	for {
		busy := 0
		if _, err := s.ifLastClient(ctx, row, func() (err error) { busy, err = s.busy(ctx); return err }); err != nil || busy == 0 {
			break
		}
		s.e.step("waiting for %s to finish, since the deadline of %s would delete work that nobody copies; Ctrl-C ends it now", s.box.Profile.Name, row.Name)
		if providers.Sleep(ctx, agentPollHere) != nil {
			break
		}
	}
	stopWatching()
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), detachLimit)
	defer cancel()
	// The last look reports a sandbox that is out of reach, and the lease runs out in it.
	wasLast, _ = s.ifLastClient(ending, row, func() error { return s.box.Stop(ending, false) })
	return wasLast
}

// lastLook stops a sandbox whose agent was ended if it holds work that no copy covers.
func (s *AgentSession) lastLook(ctx context.Context, row model.Row, ended bool) error {
	e := s.e
	looking, cancel := context.WithTimeout(context.WithoutCancel(ctx), detachLimit)
	defer cancel()
	changes, err := s.countChanges(looking)
	agent, meterErr := e.RefreshAgent(looking, s.Ref, true)
	if meterErr == nil {
		e.warnOfLimit(agent)
	}
	if err == nil && changes > 0 {
		e.notice("%s has %s to bring home: `sandbar pull %[1]s`", row.Name, model.Count(changes, "change"))
	}
	if !ended || outOfReach(err) {
		return cmp.Or(err, meterErr)
	}
	if side, sideErr := s.box.SideWork(looking); len(side) == 0 && cmp.Or(err, sideErr) == nil {
		return meterErr
	}
	e.notice("%s holds work that could not be copied here, so it is stopped, which keeps its home", row.Name)
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), preserveLimit)
	defer cancel()
	_, stopErr := s.ifLastClient(stopping, row, func() error { return e.stopAgent(stopping, s.Ref, false) })
	return stopErr
}

// mentionBill tells of a sandbox that is left running at a provider.
func (e *Engine) mentionBill(row model.Row) {
	if row, err := e.Row(row.Ref); err == nil && !row.OnThisMachine && row.State == model.Running {
		e.notice("%s is still running and billed, %s: `sandbar agent stop` ends that", row.Name, row.TimeLeft(time.Now()))
	}
}

// countChanges also stages them, where the sandbox may end unattended.
func (s *AgentSession) countChanges(ctx context.Context) (int, error) {
	if !s.box.Client.Capabilities.OnThisMachine {
		return s.e.stageAgent(ctx, s.Ref)
	}
	changes, err := s.e.Incoming(ctx, s.Ref)
	return len(changes), err
}

// stopWhenIdle stops the sandbox once it has had no client, and no session at work, for a while.
func (s *AgentSession) stopWhenIdle(ctx context.Context, row model.Row) error {
	for wait := s.autoStop.After; ctx.Err() == nil; wait = max(wait, time.Second) {
		s.e.step("stopping %s once it is idle; Ctrl-C leaves it running", row.Name)
		if providers.Sleep(ctx, wait) != nil {
			break
		}
		busy := 0
		_, err := s.ifLastClient(ctx, row, func() (err error) {
			if busy, err = s.busy(ctx); err != nil || busy > 0 {
				return err
			}
			return s.e.stopAgent(ctx, s.Ref, false)
		})
		if err != nil || busy == 0 {
			return err
		}
	}
	return nil
}

// busy counts the sessions at work that the setup says to wait for.
func (s *AgentSession) busy(ctx context.Context) (int, error) {
	if s.autoStop.WhileBusy {
		return 0, nil
	}
	return s.box.Busy(ctx, s.launch.Password, s.autoStop.MaxRetries)
}

// ifLastClient does something, before any other start, if the sandbox runs and has no other client.
func (s *AgentSession) ifLastClient(ctx context.Context, row model.Row, do func() error) (wasLast bool, err error) {
	unlock, err := s.e.lockAgent(ctx, s.e.agentPlaceOf(row))
	if err != nil {
		return false, err
	}
	defer unlock()
	if latest, err := s.e.Row(s.Ref); err != nil || latest.State != model.Running || s.e.otherClients(s.Ref, "") > 0 {
		return false, err
	}
	return true, do()
}
