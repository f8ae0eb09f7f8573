package emulator

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

func (s *service) controlRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fail(w, http.StatusNotFound, "validation error: no matching operation was found")
	})
	mux.HandleFunc("POST /sandboxes", s.create)
	mux.HandleFunc("POST /v2/sandboxes", s.create)
	mux.HandleFunc("GET /v2/sandboxes", s.list)
	mux.HandleFunc("DELETE /templates/{id}", s.deleteSnapshot)
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request, *box){
		"GET /sandboxes/{id}":             get,
		"DELETE /sandboxes/{id}":          kill,
		"POST /sandboxes/{id}/timeout":    setTimeout,
		"POST /sandboxes/{id}/pause":      pause,
		"POST /sandboxes/{id}/connect":    connect,
		"POST /v2/sandboxes/{id}/connect": connect,
		"POST /sandboxes/{id}/snapshots":  snapshot,
		"GET /sandboxes/{id}/metrics":     metrics,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if b := s.Find(r.PathValue("id")); b != nil {
				serve(w, r, b)
			} else {
				notFound(w, r)
			}
		})
	}
	return mux
}

func notFound(w http.ResponseWriter, r *http.Request) {
	fail(w, http.StatusNotFound, "sandbox %q doesn't exist or you don't have access to it", r.PathValue("id"))
}

type identity struct {
	SandboxID   string `json:"sandboxID"`
	TemplateID  string `json:"templateID"`
	ClientID    string `json:"clientID"`
	EnvdVersion string `json:"envdVersion"`
}

type access struct {
	Domain    string `json:"domain"`
	EnvdToken string `json:"envdAccessToken"`
}

type listed struct {
	identity
	State      model.State       `json:"state"`
	StartedAt  time.Time         `json:"startedAt"`
	EndAt      time.Time         `json:"endAt"`
	CPUCount   int               `json:"cpuCount"`
	MemoryMB   int               `json:"memoryMB"`
	DiskSizeMB int               `json:"diskSizeMB"`
	Metadata   map[string]string `json:"metadata,omitempty"`
}

type network struct {
	AllowPublicTraffic *bool `json:"allowPublicTraffic"`
}

type timeout struct {
	Seconds int `json:"timeout"`
}

func (t timeout) or(seconds int) time.Duration {
	return time.Duration(cmp.Or(t.Seconds, seconds)) * time.Second
}

func describe(b *box) listed {
	data := b.Data()
	l := listed{identity{b.ID, data.template, "6532622b", envdVersion}, model.Running, data.startedAt, b.Deadline(), 2, 512, 10240, data.metadata}
	if !b.Running() {
		l.State, l.EndAt = model.Paused, data.pausedAt
	}
	return l
}

func writeHandle(w http.ResponseWriter, r *http.Request, status int, b *box) {
	emulate.WriteJSON(w, status, struct {
		identity
		access
		TrafficToken string `json:"trafficAccessToken,omitzero"`
	}{describe(b).identity, access{emulate.Domain(r), b.Data().envdToken}, b.Data().trafficToken})
}

func tooLong(w http.ResponseWriter, lifetime time.Duration) bool {
	if lifetime > longestRun {
		fail(w, http.StatusBadRequest, "Timeout cannot be greater than %d hours", longestRun/time.Hour)
	}
	return lifetime > longestRun
}

func (s *service) create(w http.ResponseWriter, r *http.Request) {
	body, ok := read[struct {
		timeout
		TemplateID string            `json:"templateID"`
		Metadata   map[string]string `json:"metadata"`
		EnvVars    map[string]string `json:"envVars"`
		AutoPause  bool              `json:"autoPause"`
		Network    network           `json:"network"`
	}](w, r)
	if !ok || tooLong(w, body.or(15)) {
		return
	}
	from := body.TemplateID
	switch {
	case from == "base":
		from = ""
	case !s.HasSnapshot(from):
		fail(w, http.StatusNotFound, "template '%s' not found", from)
		return
	}
	if len(slices.DeleteFunc(s.All(), func(b *box) bool { return !b.Running() })) >= maxConcurrent {
		fail(w, http.StatusTooManyRequests, "you have reached the maximum number of concurrent E2B sandboxes (%d)", maxConcurrent)
		return
	}
	data := sandbox{
		template: body.TemplateID, metadata: body.Metadata, env: body.EnvVars, autoPause: body.AutoPause,
		public:    body.Network.AllowPublicTraffic == nil || *body.Network.AllowPublicTraffic,
		envdToken: model.RandomHex(64), startedAt: time.Now(),
	}
	if !data.public {
		data.trafficToken = model.RandomHex(64)
	}
	if b, err := s.Create("i"+model.RandomHex(20), from, data); !failed(w, err) {
		endIn(b, body.or(15))
		writeHandle(w, r, http.StatusCreated, b)
	}
}

// endIn sets the deadline, silently clamped to the longest run.
func endIn(b *box, d time.Duration) {
	data := b.Data()
	b.SetDeadline(time.Now().Add(min(d, time.Until(data.startedAt.Add(longestRun)))), func() {
		if data.autoPause {
			_ = suspend(b)
		} else {
			_ = b.Destroy()
		}
	})
}

func suspend(b *box) error {
	b.Update(func(data *sandbox) { data.pausedAt = time.Now() })
	b.SetDeadline(time.Time{}, nil)
	return b.Pause(providers.PauseKeepsAll)
}

func (s *service) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	filter, err := url.ParseQuery(query.Get("metadata"))
	limit, _ := strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	if err != nil || query.Has("metadata") && len(filter) == 0 || limit < 1 || limit > 100 {
		fail(w, http.StatusBadRequest, "invalid metadata filter or limit")
		return
	}
	var matches []listed
	for _, b := range slices.Backward(s.All()) {
		l := describe(b)
		match := !query.Has("state") || strings.Contains(strings.Join(query["state"], ","), string(l.State))
		for name := range filter {
			match = match && l.Metadata[name] == filter.Get(name)
		}
		if match {
			matches = append(matches, l)
		}
	}
	page, next := emulate.Page(matches, query.Get("nextToken"), limit)
	if next != "" {
		w.Header().Set("X-Next-Token", next)
	}
	emulate.WriteJSON(w, http.StatusOK, page)
}

func get(w http.ResponseWriter, r *http.Request, b *box) {
	emulate.WriteJSON(w, http.StatusOK, struct {
		listed
		access
		Network network `json:"network"`
	}{describe(b), access{emulate.Domain(r), b.Data().envdToken}, network{new(b.Data().public)}})
}

func kill(w http.ResponseWriter, _ *http.Request, b *box) {
	if !failed(w, b.Destroy()) {
		w.WriteHeader(http.StatusNoContent)
	}
}

func setTimeout(w http.ResponseWriter, r *http.Request, b *box) {
	if !b.Running() {
		notFound(w, r)
	} else if body, ok := read[timeout](w, r); ok {
		endIn(b, body.or(0))
		w.WriteHeader(http.StatusNoContent)
	}
}

func pause(w http.ResponseWriter, r *http.Request, b *box) {
	if _, ok := read[struct{}](w, r); !ok {
		return
	}
	if !b.Running() {
		fail(w, http.StatusConflict, "sandbox %q is already paused", b.ID)
	} else if !failed(w, suspend(b)) {
		w.WriteHeader(http.StatusNoContent)
	}
}

func connect(w http.ResponseWriter, r *http.Request, b *box) {
	body, ok := read[timeout](w, r)
	lifetime := body.or(300)
	if !ok || tooLong(w, lifetime) {
		return
	}
	status := http.StatusOK
	if !b.Running() {
		if status = http.StatusCreated; failed(w, b.Resume()) {
			return
		}
		b.Update(func(data *sandbox) { data.startedAt = time.Now() })
	}
	if lifetime > time.Until(b.Deadline()) {
		endIn(b, lifetime)
	}
	writeHandle(w, r, status, b)
}

func snapshot(w http.ResponseWriter, r *http.Request, b *box) {
	body, ok := read[struct {
		Name string `json:"name"`
	}](w, r)
	id := "team/" + cmp.Or(body.Name, model.RandomHex(20)) + ":default"
	if ok && !failed(w, b.SaveSnapshot(id)) {
		emulate.WriteJSON(w, http.StatusCreated, struct {
			ID    string   `json:"snapshotID"`
			Names []string `json:"names"`
		}{id, []string{id}})
	}
}

func (s *service) deleteSnapshot(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	switch {
	case !s.HasSnapshot(id):
		fail(w, http.StatusNotFound, "template '%s' not found", id)
	case s.FindFunc(func(b *box) bool { return b.Data().template == id }) != nil:
		fail(w, http.StatusBadRequest, "cannot delete template '%s' because there are sandboxes using it", id)
	case !failed(w, s.DeleteSnapshot(id)):
		w.WriteHeader(http.StatusNoContent)
	}
}

func metrics(w http.ResponseWriter, r *http.Request, b *box) {
	samples := []emulate.Metrics{}
	if sample, err := b.Metrics(r.Context(), 2, 512<<20); err == nil {
		samples = append(samples, sample)
	}
	emulate.WriteJSON(w, http.StatusOK, samples)
}
