package engine

import "sandbar/engine/config"

// ReviewTrust says what the project's files would do, and which lack trust.
func (e *Engine) ReviewTrust() (config.Review, error) {
	gated, err := e.agentSources().Gated()
	if err != nil {
		return config.Review{}, err
	}
	return e.sources().Review(gated...)
}

// Trust trusts exactly what a review showed. A file that has changed since then
// is still not trusted.
func (e *Engine) Trust(review config.Review) error { return e.sources().Trust(review.Files...) }

// Distrust withdraws all trust from the repository and its worktrees.
func (e *Engine) Distrust() error { return e.sources().Distrust() }

// PanelOptions reads the panel's options, given the names of its actions. With
// an error it returns the defaults.
func (e *Engine) PanelOptions(actions []string) (config.Panel, error) {
	return config.LoadPanel(e.sources(), actions)
}
