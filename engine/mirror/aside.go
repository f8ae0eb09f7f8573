package mirror

import "path"

// AsideDir is the folder in the sandbox that holds what publishing has set aside.
func (t Target) AsideDir() string { return path.Join(t.state, "aside") }
