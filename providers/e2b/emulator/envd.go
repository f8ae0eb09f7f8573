package emulator

import (
	"cmp"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/providers"
	"sandbar/providers/e2b"
	"sandbar/providers/emulate"
)

const maxChunk = 32 << 10

func (s *service) envdRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request, *box){
		"GET /health":                    func(w http.ResponseWriter, _ *http.Request, _ *box) { w.WriteHeader(http.StatusNoContent) },
		"GET /files":                     download,
		"POST /files":                    upload,
		"POST /process.Process/Start":    s.start,
		"POST /process.Process/{method}": s.steer,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			id, _ := target(r)
			if b := s.Find(id); b != nil {
				serve(w, r, b)
			} else {
				fail(w, http.StatusBadGateway, "The sandbox was not found")
			}
		})
	}
	return mux
}

func filePath(r *http.Request) string {
	name := r.URL.Query().Get("path")
	if path.IsAbs(name) {
		return name
	}
	return path.Join(e2b.Home, name)
}

func download(w http.ResponseWriter, r *http.Request, b *box) {
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := b.ServeFile(w, r, filePath(r)); errors.Is(err, providers.ErrNoFile) {
		fail(w, http.StatusNotFound, "path '%s' does not exist", filePath(r))
	} else if err != nil {
		fail(w, http.StatusBadRequest, "%v", err)
	}
}

func upload(w http.ResponseWriter, r *http.Request, b *box) {
	body := r.Body
	if r.Header.Get("Content-Type") != "application/octet-stream" {
		form, err := r.MultipartReader()
		if failed(w, err) {
			return
		}
		part, err := form.NextPart()
		if err != nil || part.FormName() != "file" {
			fail(w, http.StatusBadRequest, "the form has no file")
			return
		}
		body = part
	}
	content, err := io.ReadAll(body)
	name := filePath(r)
	if failed(w, err) || failed(w, b.WriteFile(r.Context(), name, content)) {
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write(emulate.JSON([]map[string]string{{"name": path.Base(name), "path": name, "type": "file"}}))
}

type pty struct {
	Size struct {
		Cols int `json:"cols"`
		Rows int `json:"rows"`
	} `json:"size"`
}

type startRequest struct {
	Process struct {
		Cmd  string            `json:"cmd"`
		Args []string          `json:"args"`
		Envs map[string]string `json:"envs"`
		Cwd  string            `json:"cwd"`
	} `json:"process"`
	Stdin *bool `json:"stdin"`
	PTY   *pty  `json:"pty"`
}

type connectError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func frame[T any](flag byte, message T) []byte {
	body := emulate.JSON(message)
	return append(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(body))), body...)
}

func event[T any](kind string, body T) []byte {
	return frame(0, map[string]map[string]T{"event": {kind: body}})
}

func finalError(code, message string) []byte {
	return frame(2, map[string]connectError{"error": {code, message}})
}

func dataEvents(stream *emulate.Stream, name string) io.Writer {
	return stream.Frames(func(output []byte) (frames []byte) {
		for chunk := range slices.Chunk(output, maxChunk) {
			frames = append(frames, event("data", map[string][]byte{name: chunk})...)
		}
		return frames
	})
}

func (s *service) start(w http.ResponseWriter, r *http.Request, b *box) {
	if r.Header.Get("Content-Type") != "application/connect+json" {
		w.WriteHeader(http.StatusUnsupportedMediaType)
		return
	}
	body, _ := io.ReadAll(r.Body)
	stream := emulate.NewStream(w, "application/connect+json")
	defer stream.Close()
	var request startRequest
	if len(body) < 5 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-5 || json.Unmarshal(body[5:], &request) != nil {
		stream.Send(finalError("invalid_argument", "protocol error"))
		return
	}
	config := request.Process
	cmd := emulate.Program(cmp.Or(config.Cwd, e2b.Home), append([]string{config.Cmd}, config.Args...), b.Data().env, config.Envs)
	var p *emulate.Process
	if request.PTY != nil {
		cmd.Stdout = dataEvents(stream, "pty")
		p = b.NewTerminal(cmd, providers.TerminalSize(request.PTY.Size))
	} else {
		limit, _ := strconv.Atoi(r.Header.Get("Connect-Timeout-Ms"))
		cmd.Stdout, cmd.Stderr, cmd.Timeout = dataEvents(stream, "stdout"), dataEvents(stream, "stderr"), time.Duration(limit)*time.Millisecond
		p = b.NewProcess(cmd, request.Stdin == nil || *request.Stdin)
	}
	pid := s.lastPID.Add(1)
	name := fmt.Sprint(b.ID, "/", pid)
	s.processes.Put(name, p)
	stream.Send(event("start", map[string]int64{"pid": pid}))
	p.Start()
	go func() {
		<-p.Done
		s.processes.Forget(name)
	}()

	interval, _ := strconv.Atoi(r.Header.Get("Keepalive-Ping-Interval"))
	keepalive := time.NewTicker(time.Duration(cmp.Or(max(interval, 0), 90)) * time.Second)
	defer keepalive.Stop()
	for {
		select {
		case <-keepalive.C:
			stream.Send(event("keepalive", struct{}{}))
		case <-p.Done:
			stream.Send(ending(p))
			return
		case <-r.Context().Done():
			return
		}
	}
}

func ending(p *emulate.Process) []byte {
	var end struct {
		ExitCode int    `json:"exitCode,omitzero"`
		Exited   bool   `json:"exited,omitzero"`
		Status   string `json:"status"`
		Error    string `json:"error,omitzero"`
	}
	switch {
	case errors.Is(p.Err, providers.ErrTimeout):
		return finalError("deadline_exceeded", "context deadline exceeded")
	case errors.Is(p.Err, emulate.ErrKilled):
		end.ExitCode, end.Status = -1, "signal: killed"
	case p.Err != nil:
		// The sandbox went away under the stream.
		panic(http.ErrAbortHandler)
	default:
		end.ExitCode, end.Exited, end.Status = p.Code, true, "exit status "+strconv.Itoa(p.Code)
	}
	if end.ExitCode != 0 {
		end.Error = end.Status
	}
	return append(event("end", end), frame(2, struct{}{})...)
}

// steer serves the unary calls about a process that is running.
func (s *service) steer(w http.ResponseWriter, r *http.Request, b *box) {
	request, err := emulate.ReadJSON[struct {
		Process struct {
			PID int `json:"pid"`
		} `json:"process"`
		Input struct {
			Stdin []byte `json:"stdin"`
			PTY   []byte `json:"pty"`
		} `json:"input"`
		PTY    pty    `json:"pty"`
		Signal string `json:"signal"`
	}](r)
	p, found := s.processes.Get(fmt.Sprint(b.ID, "/", request.Process.PID))
	switch method := r.PathValue("method"); {
	case err != nil:
	case !found:
		emulate.WriteJSON(w, http.StatusNotFound, connectError{"not_found", "process not found"})
		return
	case method == "SendInput":
		_, err = p.Input.Write(append(request.Input.Stdin, request.Input.PTY...))
	case method == "CloseStdin":
		err = p.Input.Close()
	case method == "Update":
		p.Resize(r.Context(), providers.TerminalSize(request.PTY.Size))
	case method == "SendSignal" && strings.HasPrefix(request.Signal, "SIGNAL_"):
		p.Kill()
	default:
		err = errors.New("the emulator does not know this call")
	}
	if err != nil {
		emulate.WriteJSON(w, http.StatusBadRequest, connectError{"invalid_argument", err.Error()})
		return
	}
	emulate.WriteJSON(w, http.StatusOK, struct{}{})
}
