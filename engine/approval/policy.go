package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sandbar/records"
)

// Effect is what a rule does.
type Effect string

// The effects of a rule. Of the rules that match, a denial wins, then asking.
const (
	Allow  Effect = "allow"
	Ask    Effect = "ask"
	Forbid Effect = "deny"
)

// Rule is one entry of a permissions list. In Action and Resource, * stands for
// any run of characters.
type Rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   Effect `json:"effect"`
	// File is where the rule is written.
	File string `json:"-"`
}

// Grant is one saved Always answer.
type Grant struct {
	Action   Action `json:"action"`
	Resource string `json:"resource"`
}

// Policy decides the requests of one caller in one project.
type Policy struct {
	Rules  []Rule
	Grants records.Document[[]Grant]
	// Attended means that a person gave the order, rather than an agent. Asking
	// them to confirm the very command they typed would add nothing.
	Attended bool
	// Ask is nil when there is nobody to ask.
	Ask Asker
}

// Check returns nil when the operation may go ahead, asking if it must.
func (p Policy) Check(ctx context.Context, request Request) error {
	settled, err := p.settle(request)
	if settled || err != nil {
		return err
	}
	if p.Ask == nil {
		return Unanswered(request, "Nobody can be asked here.")
	}
	decision, err := p.Ask(ctx, request)
	switch {
	case err != nil:
		return err
	case decision == Always:
		return p.save(request)
	case decision == Once:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrDenied, request.Question)
}

// MayAllow reports whether a rule allows the action on anything at all.
func MayAllow(rules []Rule, action Action) bool {
	return slices.ContainsFunc(rules, func(rule Rule) bool { return rule.Effect == Allow && matches(rule.Action, string(action)) })
}

// settle reports whether the request is allowed without asking.
func (p Policy) settle(request Request) (bool, error) {
	if len(request.Resources) == 0 {
		return false, nil
	}
	var open []string
	for _, resource := range request.Resources {
		if rule := p.find(Forbid, request.Action, resource); rule != nil {
			return false, fmt.Errorf("%w: a permissions rule in %s denies %s for %s", ErrDenied, rule.File, request.Action, resource)
		}
		mustAsk := !p.Attended && p.find(Ask, request.Action, resource) != nil
		if mustAsk || !p.routine(request) && p.find(Allow, request.Action, resource) == nil {
			open = append(open, resource)
		}
	}
	if len(open) == 0 {
		return true, nil
	}
	grants, _, err := p.Grants.Read()
	open = slices.DeleteFunc(open, func(resource string) bool {
		return slices.ContainsFunc(grants, func(grant Grant) bool { return grant.covers(request.Action, resource) })
	})
	return len(open) == 0, err
}

// covers treats only a final ":*" as a wildcard, since a path may hold a star.
func (g Grant) covers(action Action, resource string) bool {
	account, wild := strings.CutSuffix(g.Resource, ":*")
	return g.Action == action && (g.Resource == resource || wild && strings.HasPrefix(resource, account+":"))
}

func (p Policy) routine(request Request) bool {
	switch request.Action {
	case Provision, Upload:
		return request.OnThisMachine
	case Exec:
		return request.OnThisMachine || p.Attended
	case Browser, Snapshot:
		return p.Attended
	}
	return false
}

func (p Policy) find(effect Effect, action Action, resource string) *Rule {
	for i, rule := range p.Rules {
		if rule.Effect == effect && matches(rule.Action, string(action)) && matches(rule.Resource, resource) {
			return &p.Rules[i]
		}
	}
	return nil
}

func (p Policy) save(request Request) error {
	_, err := p.Grants.Update(func(grants *[]Grant) error {
		for _, resource := range request.Always {
			if grant := (Grant{request.Action, resource}); !slices.Contains(*grants, grant) {
				*grants = append(*grants, grant)
			}
		}
		return nil
	})
	return err
}

// matches is not path.Match, whose star stops at a slash and whose brackets are special.
func matches(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	if len(pieces) == 1 {
		return pattern == text
	}
	rest, ok := strings.CutPrefix(text, pieces[0])
	for _, piece := range pieces[1 : len(pieces)-1] {
		if !ok {
			break
		}
		_, rest, ok = strings.Cut(rest, piece)
	}
	return ok && strings.HasSuffix(rest, pieces[len(pieces)-1])
}
