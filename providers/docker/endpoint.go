package docker

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// endpoint is where an engine listens.
type endpoint struct {
	address string
	// source says what chose the address; it is "" for a socket that was guessed.
	source string
	// certificates is a folder with ca.pem, cert.pem and key.pem, for TLS.
	certificates string
}

const defaultSocket = "/var/run/docker.sock"

// locate chooses as the docker command does, and then tries the usual sockets.
func locate(host providers.Host) (endpoint, error) {
	getenv := host.Getenv
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	configDir := cmp.Or(getenv("DOCKER_CONFIG"), filepath.Join(host.Home, ".docker"))
	if address := getenv("DOCKER_HOST"); address != "" {
		at := endpoint{address: address, source: "DOCKER_HOST"}
		if getenv("DOCKER_TLS_VERIFY") != "" {
			at.certificates = cmp.Or(getenv("DOCKER_CERT_PATH"), configDir)
		}
		return at, nil
	}
	var config struct {
		CurrentContext string `json:"currentContext"`
	}
	if err := readJSON(filepath.Join(configDir, "config.json"), &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return endpoint{}, err
	}
	if name := cmp.Or(getenv("DOCKER_CONTEXT"), config.CurrentContext, "default"); name != "default" {
		return contextEndpoint(configDir, name)
	}
	for _, socket := range []string{
		defaultSocket,
		getenv("XDG_RUNTIME_DIR") + "/docker.sock",
		host.Home + "/.docker/run/docker.sock",
		host.Home + "/.orbstack/run/docker.sock",
		host.Home + "/.colima/default/docker.sock",
		host.Home + "/.rd/docker.sock",
		getenv("XDG_RUNTIME_DIR") + "/podman/podman.sock",
		getenv("TMPDIR") + "/podman/podman-machine-default-api.sock",
		"/run/podman/podman.sock",
	} {
		if _, err := os.Stat(socket); err == nil {
			return endpoint{address: "unix://" + filepath.Clean(socket)}, nil
		}
	}
	return endpoint{address: "unix://" + defaultSocket}, nil
}

func contextEndpoint(configDir, name string) (endpoint, error) {
	var meta struct {
		Endpoints struct {
			Docker struct{ Host string } `json:"docker"`
		}
	}
	folder := model.HashText(name)
	if err := readJSON(filepath.Join(configDir, "contexts", "meta", folder, "meta.json"), &meta); err != nil {
		return endpoint{}, fmt.Errorf("the Docker context %q cannot be read; choose one with `docker context use`: %w", name, err)
	}
	at := endpoint{address: meta.Endpoints.Docker.Host, source: "the Docker context " + name}
	certificates := filepath.Join(configDir, "contexts", "tls", folder, "docker")
	if _, err := os.Stat(certificates); err == nil {
		at.certificates = certificates
	}
	return at, nil
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is not valid JSON: %w", path, err)
	}
	return nil
}

// connect makes no request.
func (at endpoint) connect() (*client.Client, error) {
	options := []client.Opt{client.WithHost(at.address), client.WithUserAgent("sandbar")}
	address, err := url.Parse(at.address)
	switch {
	case strings.HasPrefix(at.address, "unix://"):
	case err != nil || address.Scheme != "tcp":
		return nil, fmt.Errorf("%s names no unix:// or tcp:// address; for an engine behind ssh, run "+
			"`ssh -NL ~/engine.sock:%s HOST` and set DOCKER_HOST=unix://$HOME/engine.sock", at.source, defaultSocket)
	case at.certificates != "":
		in := func(name string) string { return filepath.Join(at.certificates, name) }
		options = append(options, client.WithTLSClientConfig(in("ca.pem"), in("cert.pem"), in("key.pem")))
	case !wire.IsLoopback(address.Hostname()):
		return nil, fmt.Errorf("%s would send source and secrets to %s unencrypted; set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH", at.source, address.Host)
	}
	return client.New(options...)
}

// obstacle explains an engine that did not answer.
func (at endpoint) obstacle() providers.Obstacle {
	o := providers.Obstacle{Problem: "no container engine answers at " + at.address, Fatal: true}
	socket, isSocket := strings.CutPrefix(at.address, "unix://")
	switch {
	case isSocket && forbidden(socket):
		o.Problem = "you may not use the engine's socket " + socket
		o.Fix = `sudo usermod -aG docker "$USER", then log in again`
		if strings.Contains(socket, "podman") {
			o.Fix = "systemctl --user enable --now podman.socket"
		}
	case at.source != "":
		o.Fix = "start that engine, or change " + at.source
	case runtime.GOOS == "darwin":
		o.Fix = "start Docker Desktop (open -a Docker), OrbStack (orb start), Colima (colima start) or Podman (podman machine start); " +
			"with none installed: brew install colima docker"
	default:
		o.Fix = "sudo systemctl enable --now docker; or, for Podman, systemctl --user enable --now podman.socket"
	}
	return o
}

func forbidden(socket string) bool {
	conn, err := net.DialTimeout("unix", socket, time.Second)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, fs.ErrPermission)
}

const pingLimit = 5 * time.Second

func diagnose(ctx context.Context, account providers.Account) []providers.Obstacle {
	at, err := locate(account.Host)
	var engine *client.Client
	if err == nil {
		engine, err = at.connect()
	}
	if err != nil {
		return []providers.Obstacle{{Problem: "the engine's address cannot be used", Fix: err.Error(), Fatal: true}}
	}
	defer engine.Close()
	ctx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	switch _, err := engine.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true}); {
	case err == nil:
		return nil
	case client.IsErrConnectionFailed(err) || ctx.Err() != nil:
		return []providers.Obstacle{at.obstacle()}
	default:
		return []providers.Obstacle{{
			Problem: "the engine at " + at.address + " answers: " + model.Printable(err.Error()),
			Fix:     "restart the engine, or upgrade it to Docker 19.03, Podman 4 or later", Fatal: true,
		}}
	}
}
