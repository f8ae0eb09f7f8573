package local

import (
	"os"
	"path/filepath"
	"strings"

	"sandbar/providers"
)

// toolchain is a version manager or a language's own installation.
type toolchain struct {
	// variable, when set on the host, replaces root.
	variable string
	// root is absolute, or relative to the user's home.
	root string
	// parts are shared. They leave out settings, caches and credentials.
	parts string
	// export tells the sandbox where the root is, since its home is another one.
	export bool
}

const shimParts = "bin libexec shims versions version plugins pyenv.d rbenv.d nodenv.d"

var toolchains = []toolchain{
	{variable: "NVM_DIR", root: ".nvm", parts: "versions"},
	{variable: "FNM_DIR", root: ".local/share/fnm", parts: "node-versions"},
	{variable: "VOLTA_HOME", root: ".volta", parts: "bin tools/image tools/user", export: true},
	{variable: "NODENV_ROOT", root: ".nodenv", parts: shimParts, export: true},
	{variable: "PNPM_HOME", root: ".local/share/pnpm", parts: "pnpm pnpx .tools nodejs"},
	{variable: "BUN_INSTALL", root: ".bun", parts: "bin"},
	{variable: "DENO_INSTALL", root: ".deno", parts: "bin/deno"},
	{variable: "PYENV_ROOT", root: ".pyenv", parts: shimParts, export: true},
	{variable: "RBENV_ROOT", root: ".rbenv", parts: shimParts, export: true},
	{variable: "RUSTUP_HOME", root: ".rustup", parts: "toolchains settings.toml update-hashes downloads tmp", export: true},
	{variable: "CARGO_HOME", root: ".cargo", parts: "bin"},
	{variable: "MISE_DATA_DIR", root: ".local/share/mise", parts: "installs shims plugins", export: true},
	{variable: "ASDF_DATA_DIR", root: ".asdf", parts: "bin lib libexec installs shims plugins", export: true},
	{variable: "SDKMAN_DIR", root: ".sdkman", parts: "candidates"},
	{variable: "GOPATH", root: "go", parts: "bin"},
	{variable: "HOMEBREW_PREFIX", root: "/home/linuxbrew/.linuxbrew", parts: "bin sbin lib libexec include share opt Cellar"},
	{root: ".local/bin", parts: "mise uv uvx"},
}

// findToolchains returns the paths of the user's toolchains, and the variables
// by which their shims find them.
func findToolchains(host providers.Host) (paths, env []string) {
	for _, t := range toolchains {
		root := t.root
		if set := host.Getenv(t.variable); t.variable != "" && filepath.IsAbs(set) {
			root = filepath.Clean(set)
		} else if !filepath.IsAbs(root) {
			root = filepath.Join(host.Home, root)
		}
		if resolve(root) == "" {
			continue
		}
		for part := range strings.FieldsSeq(t.parts) {
			paths = append(paths, filepath.Join(root, part))
		}
		if t.export {
			env = append(env, t.variable+"="+root)
		}
	}
	for _, dir := range filepath.SplitList(host.Getenv("PATH")) {
		paths = append(paths, installationOf(resolve(dir))...)
	}
	// Programs unpacked into /opt are often linked from here instead.
	links, _ := filepath.Glob("/usr/local/bin/*")
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil && within(target, "/opt") {
			paths = append(paths, installationOf(filepath.Dir(target))...)
		}
	}
	return paths, env
}

// installationOf returns what to share so that a folder of programs works: a
// package below /opt, or a Go or Node distribution wherever it was unpacked.
func installationOf(bin string) []string {
	root := filepath.Dir(bin)
	has := func(name string) bool { return resolve(filepath.Join(root, name)) != "" }
	switch {
	case has("pkg/tool") && has("src/runtime"):
		return []string{root}
	case has("include/node/node.h") && has("LICENSE"):
		return []string{bin, root + "/include", root + "/lib"}
	case strings.HasPrefix(root, "/opt/") && filepath.Base(bin) == "bin":
		return []string{root}
	case strings.HasPrefix(bin, "/opt/"):
		return []string{bin}
	}
	return nil
}
