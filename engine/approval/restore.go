package approval

// Restore is starting from work that a deadline cut off. No rule answers for it.
const Restore Action = "sandbar.restore"
