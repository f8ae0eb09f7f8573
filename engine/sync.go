package engine

// syncState is what syncs keep warm between calls in one process.
type syncState struct{}
