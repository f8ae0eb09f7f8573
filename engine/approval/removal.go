package approval

// MassRemoval is a sync that would remove most of a sandbox's files.
const MassRemoval Action = "sandbar.remove"
