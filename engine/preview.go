package engine

// previewState holds the proxies that this process serves.
type previewState struct{}
