package emulator

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

const (
	maxWrite  = 8 << 20
	maxOutput = 1 << 20
)

func checkPath(field, path string) error {
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "\x00") || slices.Contains(strings.Split(path, "/"), "..") {
		return invalid(field, "expected an absolute path")
	}
	return within(field, len(path), 2, 4096)
}

type runInput struct {
	sandboxRef
	Command   string            `json:"command"`
	Cwd       *string           `json:"cwd"`
	TimeoutMs *int              `json:"timeoutMs"`
	Env       map[string]string `json:"env"`
}

type runOutput struct {
	ExitCode int    `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
}

func (s *Service) run(r *http.Request, in runInput) (runOutput, error) {
	timeoutMs, cwd := *cmp.Or(in.TimeoutMs, new(60_000)), *cmp.Or(in.Cwd, &s.backend.home)
	err := cmp.Or(length("command", &in.Command, 200_000), within("timeoutMs", timeoutMs, 1000, 120_000), checkPath("cwd", cwd))
	if err != nil {
		return runOutput{}, err
	}
	var stdout, stderr strings.Builder
	cmd := providers.Command{Stdout: &stdout, Stderr: &stderr, Timeout: time.Duration(timeoutMs) * time.Millisecond}
	for _, variable := range emulate.Variables(in.Env) {
		if !model.IsVariableName(variable.Name) {
			return runOutput{}, invalid("env", "Invalid key")
		}
		if s.backend.exportsEnv {
			in.Command = "export " + variable.Name + "=" + model.Quote(variable.Value.Reveal()) + "; " + in.Command
		} else {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	// exe.dev's two rounds of quoting turn each ' into 17 bytes.
	if s.backend.name == "exedev" && len(in.Command)+16*strings.Count(in.Command, "'") > 63_800 {
		return runOutput{}, badGateway.errorf("The command is too long for exe.dev")
	}
	found, err := s.use(in.SandboxID)
	if err != nil {
		return runOutput{}, err
	}
	cmd.Script = emulate.Exec(cwd, "sh", "-c", in.Command)
	code, err := found.Run(context.WithoutCancel(r.Context()), cmd)
	last := func(output string) string { return output[max(0, len(output)-maxOutput):] }
	return runOutput{code, last(stdout.String()), last(stderr.String())}, err
}

type fileRef struct {
	sandboxRef
	Path string `json:"path"`
}

type fileContent struct {
	Content []byte `json:"contentBase64"`
}

func (s *Service) writeFile(r *http.Request, in struct {
	fileRef
	fileContent
},
) (outcome, error) {
	found, err := s.use(in.SandboxID)
	if err = cmp.Or(checkPath("path", in.Path), within("contentBase64", len(in.Content), 0, maxWrite), err); err != nil {
		return outcome{}, err
	}
	return outcome{Success: true}, found.WriteFile(r.Context(), in.Path, in.Content)
}

func (s *Service) readFile(r *http.Request, in fileRef) (fileContent, error) {
	found, err := s.use(in.SandboxID)
	if err = cmp.Or(checkPath("path", in.Path), err); err != nil {
		return fileContent{}, err
	}
	content, err := found.ReadFile(r.Context(), in.Path)
	if len(content) > s.backend.maxRead {
		return fileContent{}, tooLarge.errorf("The file is larger than %d bytes", s.backend.maxRead)
	}
	return fileContent{content}, err
}

type previewInput struct {
	sandboxRef
	Port   int  `json:"port"`
	Public bool `json:"public"`
}

type previewOutput struct {
	URL        string            `json:"url"`
	Headers    map[string]string `json:"headers"`
	GittermURL string            `json:"gittermUrl,omitzero"`
}

// servedSuffix marks the host at which Gitterm itself serves a port.
const servedSuffix = ".gitterm"

func (s *Service) preview(r *http.Request, in previewInput) (out previewOutput, err error) {
	found, err := s.use(in.SandboxID)
	if err = cmp.Or(within("port", in.Port, s.backend.minPort, s.backend.maxPort), err); err != nil {
		return out, err
	}
	if in.Port == s.backend.reservedPort {
		return out, badRequest.errorf("Port %d is reserved", in.Port)
	}
	s.change(func() { found.public[in.Port] = in.Public })
	label := fmt.Sprintf("%d-%s", in.Port, found.ID)
	out.URL = emulate.Subdomain(r, label)
	switch s.backend.access {
	case "":
	case "cookie":
		out.Headers = map[string]string{"cookie": "_port_auth=" + found.accessToken}
	default:
		out.Headers = map[string]string{s.backend.access: found.accessToken}
	}
	if s.backend.served {
		out.GittermURL = emulate.Subdomain(r, label+servedSuffix)
	}
	return out, nil
}

func (s *Service) servePreview(w http.ResponseWriter, r *http.Request) {
	label, served := strings.CutSuffix(emulate.Label(r), servedSuffix)
	portText, id, _ := strings.Cut(label, "-")
	port, _ := strconv.Atoi(portText)
	found := s.findRow(id)
	if found == nil {
		http.NotFound(w, r)
		return
	}
	open := s.backend.access == "" || strings.Contains(r.Header.Get(s.backend.access), found.accessToken)
	if served {
		s.change(func() { open = found.public[port] })
	}
	if !open {
		http.Error(w, "this preview is private", http.StatusUnauthorized)
		return
	}
	found.Proxy(w, r, port)
}
