package engine

import "sandbar/engine/config"

// startingSnapshot returns the id of the setup snapshot that a new sandbox starts
// from, or "" for none.
func (e *Engine) startingSnapshot(_ *config.Config, _ *account, asked string) (string, error) {
	return asked, nil
}
