package config

import (
	"fmt"
	"slices"

	"sandbar/engine/approval"
	"sandbar/engine/config/jsonc"
	"sandbar/model"
)

// readRules reads a permissions list, keeping the rules that may concern sandboxes.
func readRules(list jsonc.Node, own bool) ([]approval.Rule, error) {
	elements, err := list.Elements()
	if err != nil {
		return nil, err
	}
	var rules []approval.Rule
	for _, element := range elements {
		if action, _ := element.Get("action").Text(); !own && !concernsSandboxes(action) {
			continue
		}
		rule, err := readRule(element, own)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

var (
	ruleFields = []string{"action", "resource", "effect"}
	effects    = []string{string(approval.Allow), string(approval.Ask), string(approval.Forbid)}
)

func readRule(node jsonc.Node, own bool) (approval.Rule, error) {
	members, err := node.Members()
	if err != nil {
		return approval.Rule{}, err
	}
	text := map[string]string{}
	for _, member := range members {
		if slices.Contains(ruleFields, member.Key) {
			text[member.Key], err = member.Text()
		} else if own {
			err = member.Unknown("field", ruleFields)
		}
		if err != nil {
			return approval.Rule{}, err
		}
	}
	rule := approval.Rule{Action: text["action"], Resource: text["resource"], Effect: approval.Effect(text["effect"]), File: node.File()}
	switch {
	case rule.Action == "" || rule.Resource == "" || rule.Effect == "":
		err = node.Errorf("a rule needs an action, a resource and an effect")
	case !slices.Contains(effects, text["effect"]):
		err = node.Get("effect").Errorf("unknown effect; %s", model.Suggest(text["effect"], effects))
	case own && !rule.MatchesSomeAction():
		err = node.Get("action").Errorf("matches no action; %s", model.Suggest(rule.Action, approval.ActionNames()))
	}
	return rule, err
}

func concernsSandboxes(action string) bool { return approval.Rule{Action: action}.MatchesSomeAction() }

func ruleText(rule approval.Rule) string {
	return fmt.Sprintf("%s %s for %s", rule.Effect, rule.Action, rule.Resource)
}
