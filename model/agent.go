package model

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Agent is what is known of the coding agent that lives in a sandbox.
type Agent struct {
	Name    string `json:"name"`
	Version string `json:"version,omitzero"`
	// CostUSD is the model cost that the agent has reported, or nil when it has
	// reported none. LimitUSD is 0 for no limit.
	CostUSD  *float64 `json:"costUsd"`
	LimitUSD float64  `json:"limitUsd,omitzero"`
	// Unpulled counts the changes that the sandbox held when it was stopped. It is
	// nil whenever the agent may have worked since.
	Unpulled *int `json:"unpulled,omitzero"`
	// SideWork names those of them that are branches or stashes, which no pull brings home.
	SideWork []string `json:"sideWork,omitempty"`
	// Shape is a hash of what cannot change without a new sandbox.
	Shape string `json:"shape,omitzero"`
}

// AtLimit reports that the agent may do no more model work.
func (a Agent) AtLimit() bool { return a.LimitUSD > 0 && a.CostUSD != nil && *a.CostUSD >= a.LimitUSD }

// Spend words the cost and its limit: "$0.42 of $5.00". Unknown is not zero.
func (a Agent) Spend() string {
	text := "unknown"
	if a.CostUSD != nil {
		text = dollars(*a.CostUSD)
	}
	if a.LimitUSD > 0 {
		text += " of " + dollars(a.LimitUSD)
	}
	if a.AtLimit() {
		text += ", limit reached"
	}
	return text
}

func dollars(usd float64) string {
	if 0 < usd && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// ParseCostLimit reads an amount of US dollars, or "none", which is 0.
func ParseCostLimit(text string) (float64, error) {
	if text = strings.TrimSpace(text); text == "none" {
		return 0, nil
	}
	usd, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || math.IsNaN(usd) || math.IsInf(usd, 0) || usd <= 0 {
		return 0, fmt.Errorf("%q is not a cost limit: give a positive amount of US dollars, such as 2.50, or none", text)
	}
	return usd, nil
}
