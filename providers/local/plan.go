package local

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/providers"
)

// plan is everything that the supervisor needs to build a sandbox.
type plan struct {
	Folder   folder
	Hostname string
	Home     string
	// Shared are the host's paths that appear, read-only, at the same place.
	Shared []string
	// Hidden are folders below a shared one that appear empty.
	Hidden    []string
	Env       []string
	Network   string
	HostPorts []int
	Mounts    []providers.Mount
	// Proxy asks for one, with these rules.
	Proxy  bool
	Egress providers.Egress
	// Resuming means that the folder holds somebody's work already.
	Resuming bool
	// UID is the user and group of scripts, as seen in the sandbox.
	UID int
}

// systemPaths are patterns for what programs need of the host. /etc is taken
// piece by piece, because it also holds tokens for registries and proxies.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store",
	"/etc/alternatives", "/etc/ld.so.*", "/etc/ld-musl-*", "/etc/os-release", "/etc/*-release", "/etc/debian_version",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates",
	"/etc/pki/ca-trust", "/etc/pki/java", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
	"/etc/crypto-policies", "/var/lib/ca-certificates", "/etc/static/ssl",
	"/etc/localtime", "/etc/timezone", "/etc/locale.alias", "/etc/protocols", "/etc/services", "/etc/mime.types",
	"/etc/terminfo", "/etc/inputrc", "/etc/fonts", "/etc/magic", "/etc/vim", "/etc/chromium.d",
	"/etc/java*", "/etc/maven/m2.conf", "/etc/maven/logging", "/etc/python3*", "/etc/perl", "/etc/php", "/etc/R",
}

// sourceFolders are where people keep checkouts below /usr.
var sourceFolders = []string{"/usr/src", "/usr/local/src"}

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// certificateVariables name extra roots of trust, as behind a company's proxy.
var certificateVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
}

func (p *Provider) plan(id string, d description) plan {
	host := p.options.Host
	shared, env := findToolchains(host)
	for _, pattern := range systemPaths {
		matches, _ := filepath.Glob(pattern)
		shared = append(shared, matches...)
	}
	checkout := resolve(d.Checkout)
	if within(resolve("/bin/sh"), checkout) {
		// sandbar was started in a system folder, or in none.
		checkout = ""
	}
	private := resolveAll(append([]string{host.Home, host.StateDir, p.options.Dir, checkout}, sourceFolders...))
	// A toolchain may lie below the home folder, but is never the whole of it.
	shared = slices.DeleteFunc(shared, func(path string) bool { return slices.Contains(private, resolve(path)) })
	if checkout != "" && checkout != resolve(host.Home) {
		shared = slices.DeleteFunc(shared, func(path string) bool { return within(resolve(path), checkout) })
	}
	shared, hidden := arrange(shared, private)

	visible := func(path string) bool { return withinAny(path, shared) }
	search := []string{p.options.Home + "/.local/bin", p.options.Home + "/go/bin", p.options.Home + "/.cargo/bin"}
	for _, dir := range filepath.SplitList(host.Getenv("PATH") + ":" + systemPath) {
		if !visible(dir) {
			dir = resolve(dir)
		}
		if visible(dir) && !slices.Contains(search, dir) {
			search = append(search, dir)
		}
	}
	for _, name := range certificateVariables {
		if path := host.Getenv(name); visible(path) {
			env = append(env, name+"="+path)
		}
	}
	env = append(env, "PATH="+strings.Join(search, ":"), "HOME="+p.options.Home,
		"USER="+userName, "LOGNAME="+userName, "SHELL="+loginShell(), "LANG=C.UTF-8",
		// The toolchain's own folder is read-only, so `npm install -g` goes here.
		"NPM_CONFIG_PREFIX="+p.options.Home+"/.local")
	if d.Egress.Filters() {
		env = append(env, environment(proxyVariables())...)
	}
	return plan{
		Mounts: d.Mounts, Proxy: d.Egress != nil, Egress: *cmp.Or(d.Egress, &providers.Egress{}),
		Hostname: "sandbar-" + id, Home: p.options.Home, Shared: shared, Hidden: hidden, Env: env,
		Network: d.Network, HostPorts: d.HostPorts, Resuming: d.Ready,
	}
}

// arrange drops the shared paths that another one already shows, and finds every
// place at which a private folder would show through those that remain.
func arrange(candidates, private []string) (shared, hidden []string) {
	slices.Sort(candidates)
	slices.Sort(private)
	for _, path := range slices.Compact(candidates) {
		source := resolve(path)
		covered := slices.ContainsFunc(hidden, func(dir string) bool { return within(path, dir) })
		if source == "" || withinAny(path, shared) && !covered {
			continue
		}
		shared = append(shared, path)
		var below []string
		for _, dir := range private {
			if within(dir, source) && !withinAny(dir, below) {
				below = append(below, dir)
				hidden = append(hidden, path+strings.TrimPrefix(dir, source))
			}
		}
	}
	return shared, hidden
}

const userName = "user"

func loginShell() string {
	if _, err := os.Stat("/bin/bash"); err == nil {
		return "/bin/bash"
	}
	return "/bin/sh"
}

// resolve follows links, and returns "" for a path that is relative or absent.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

func resolveAll(paths []string) (resolved []string) {
	for _, path := range paths {
		if path = resolve(path); path != "" {
			resolved = append(resolved, path)
		}
	}
	return resolved
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}
