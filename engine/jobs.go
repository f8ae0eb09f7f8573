package engine

// jobState is what jobs keep between calls in one process.
type jobState struct{}
