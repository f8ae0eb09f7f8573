package model

import "fmt"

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
	// Shape is a hash of what cannot change without a new sandbox.
	Shape string `json:"shape,omitzero"`
	// Credentials are the files, relative to the sandbox's home, that may hold a
	// credential. No snapshot may include them.
	Credentials []string `json:"credentials,omitzero"`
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
