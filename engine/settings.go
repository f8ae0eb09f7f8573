package engine

import (
	"context"

	"sandbar/engine/config"
	"sandbar/providers"
)

// Settings returns each layered setting as it stands at a scope, for the selected account.
func (e *Engine) Settings(ctx context.Context, scope config.Scope) (config.SettingsView, error) {
	cfg, err := config.Load(e.sources())
	if err != nil {
		return config.SettingsView{}, err
	}
	caps, err := e.settingsCapabilities(ctx, cfg)
	if err != nil {
		return config.SettingsView{}, err
	}
	return cfg.View(scope, caps)
}

// ChangeSettings saves changes to one layer. On an error, its file is as it was.
func (e *Engine) ChangeSettings(ctx context.Context, scope config.Scope, changes ...config.Change) error {
	cfg, err := config.Load(e.sources())
	if err != nil {
		return err
	}
	caps, err := e.settingsCapabilities(ctx, cfg)
	if err != nil {
		return err
	}
	return cfg.ChangeSettings(ctx, scope, caps, changes...)
}

// settingsCapabilities decides which settings are hidden. Settings can be edited
// without a key at hand, and none is hidden when the provider is not known.
func (e *Engine) settingsCapabilities(ctx context.Context, cfg *config.Config) (providers.Capabilities, error) {
	configured, err := cfg.Account(ctx, e.caller.Account)
	switch {
	case configured.Definition.Capabilities != nil:
		return configured.Definition.Capabilities(configured.Account), nil
	case e.caller.Account != "":
		return providers.Capabilities{}, err
	}
	return providers.Capabilities{Resources: true, Pause: providers.PauseKeepsAll}, nil
}

// Environments lists the named environments that a sandbox can be created with.
func (e *Engine) Environments() []string {
	cfg, err := config.Load(e.sources())
	if err != nil {
		return nil
	}
	return cfg.Environments()
}

// InstallMCP adds sandbar's MCP server to an agent's configuration.
func (e *Engine) InstallMCP(ctx context.Context, install config.MCPInstall) (config.Installed, error) {
	return e.sources().InstallMCP(ctx, install)
}
