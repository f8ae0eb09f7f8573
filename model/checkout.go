package model

// Checkout is the place that sandbar was started in. Its paths are absolute,
// with links resolved.
type Checkout struct {
	// Dir is the working folder, and Root the Git top level that holds it.
	Dir, Root string
	// Repository is the Git folder that all worktrees of the repository share.
	// Trust, approvals and setup snapshots are kept under it.
	Repository string
	// IsGit is false outside a checkout. Root and Repository then equal Dir.
	IsGit bool
}
