package emulator

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"time"

	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/vercel"
)

func (s *service) routeSessions() {
	for route, serve := range map[string]handler{
		"/extend-timeout": s.extend,
		"/stop":           s.stop,
		"/snapshot":       s.snapshot,
		"/fs/write":       write,
		"/fs/read":        read,
		"/cmd":            s.run,
		"/cmd/{cmd}/kill": s.kill,
		"/interactive":    interactive,
	} {
		s.mux.HandleFunc("POST /api/v2/sandboxes/sessions/{session}"+route, func(w http.ResponseWriter, r *http.Request) {
			session := r.PathValue("session")
			switch b := s.FindFunc(func(b *box) bool { return slices.Contains(b.Data().sessions, session) }); {
			case b == nil:
				fail(w, http.StatusNotFound, "not_found", "Session not found.")
			case !b.Running() || b.Data().session() != session:
				fail(w, http.StatusGone, "sandbox_stopped", "Sandbox has stopped execution and is no longer available")
			default:
				serve(w, r, b)
			}
		})
	}
}

func (s *service) extend(w http.ResponseWriter, r *http.Request, b *box) {
	body, err := emulate.ReadJSON[struct {
		Duration int64 `json:"duration"`
	}](r)
	until := b.Deadline().Add(time.Duration(body.Duration) * time.Millisecond)
	if body.Duration < 1000 || until.Sub(b.Data().startedAt) > longestSession {
		err = errors.New("`duration` should be >= 1000 and keep the session within the plan's limit")
	}
	if !refused(w, err) {
		s.endAt(b, until)
		reply{Session: describe(r, b).Session}.send(w)
	}
}

func (s *service) stop(w http.ResponseWriter, r *http.Request, b *box) {
	if saved, err := s.endSession(b, b.Data().persistent); !refused(w, err) {
		view := describe(r, b)
		reply{Sandbox: view.Sandbox, Session: view.Session, Snapshot: saved}.send(w)
	}
}

func (s *service) snapshot(w http.ResponseWriter, r *http.Request, b *box) {
	if saved, err := s.endSession(b, true); !refused(w, err) {
		reply{Session: describe(r, b).Session, Snapshot: saved}.send(w)
	}
}

func resolve(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(cmp.Or(dir, vercel.Home), name)
}

func write(w http.ResponseWriter, r *http.Request, b *box) {
	unzipped, err := gzip.NewReader(r.Body)
	if refused(w, err) {
		return
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			emulate.WriteJSON(w, http.StatusOK, struct{}{})
			return
		} else if refused(w, err) {
			return
		}
		content, err := io.ReadAll(archive)
		if refused(w, err) || refused(w, b.WriteFile(r.Context(), resolve(r.Header.Get("X-Cwd"), header.Name), content)) {
			return
		}
	}
}

func read(w http.ResponseWriter, r *http.Request, b *box) {
	body, err := emulate.ReadJSON[struct {
		Path string `json:"path"`
		Cwd  string `json:"cwd"`
	}](r)
	if err == nil {
		w.Header().Set("Content-Type", "application/octet-stream")
		err = b.ServeFile(w, r, resolve(body.Cwd, body.Path))
	}
	if errors.Is(err, providers.ErrNoFile) {
		fail(w, http.StatusNotFound, "not_found", "File not found.")
	} else {
		refused(w, err)
	}
}
