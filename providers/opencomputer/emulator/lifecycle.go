package emulator

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

const (
	maxRunning = 20
	maxListed  = 200
)

type size struct {
	CPUCount int `json:"cpuCount"`
	MemoryMB int `json:"memoryMB"`
}

type data struct {
	size
	template             string
	idle                 time.Duration
	envs, tags, metadata map[string]string
	previewToken         string
}

type createRequest struct {
	size
	TemplateID  string            `json:"templateID"`
	DiskMB      int               `json:"diskMB"`
	Timeout     int               `json:"timeout"`
	Envs        map[string]string `json:"envs"`
	Metadata    map[string]string `json:"metadata"`
	PreviewAuth *struct {
		Scheme string `json:"scheme"`
		Token  string `json:"token"`
	} `json:"previewAuth"`
}

func (s size) resolve() (size, error) {
	if s == (size{}) {
		return size{1, 4096}, nil
	}
	for _, offered := range []size{{1, 1024}, {1, 4096}, {2, 8192}, {4, 16384}} {
		if (size{cmp.Or(s.CPUCount, offered.CPUCount), cmp.Or(s.MemoryMB, offered.MemoryMB)}) == offered {
			return offered, nil
		}
	}
	return s, refuse(http.StatusBadRequest, "no size has %d CPUs and %d MB", s.CPUCount, s.MemoryMB)
}

func (s *service) create(w http.ResponseWriter, r *http.Request) error {
	req, err := read[createRequest](r)
	if err != nil {
		return err
	}
	made := data{template: cmp.Or(req.TemplateID, "base"), envs: req.Envs, metadata: req.Metadata}
	if req.DiskMB != 0 && (req.DiskMB < 20480 || req.DiskMB > 262144) {
		return refuse(http.StatusBadRequest, "diskMB is out of range")
	}
	if auth := req.PreviewAuth; auth != nil {
		if made.previewToken = auth.Token; auth.Token == "auto" {
			made.previewToken = model.RandomHex(44)
		}
		if auth.Scheme != "bearer" || len(made.previewToken) < 16 {
			return refuse(http.StatusBadRequest, "invalid previewAuth")
		}
	}
	return s.start(w, req, "", made)
}

// fork ignores previewAuth, which is not among the fields that this call documents.
func (s *service) fork(w http.ResponseWriter, r *http.Request) error {
	req, err := read[createRequest](r)
	if err != nil {
		return err
	}
	saved := s.findCheckpoint(r.PathValue("checkpoint"))
	if r.PathValue("id") != "from-checkpoint" || saved.ID == "" {
		return refuse(http.StatusNotFound, "checkpoint not found")
	}
	if saved.Status != "ready" {
		return refuse(http.StatusBadRequest, "checkpoint is not ready")
	}
	source := saved.source.Data()
	envs := map[string]string{}
	maps.Copy(envs, source.envs)
	maps.Copy(envs, req.Envs)
	req.size = size{MemoryMB: cmp.Or(req.MemoryMB, source.MemoryMB)}
	return s.start(w, req, saved.ID, data{template: source.template, envs: envs, metadata: req.Metadata})
}

func (s *service) start(w http.ResponseWriter, req createRequest, checkpointID string, made data) (err error) {
	if made.size, err = req.resolve(); err != nil {
		return err
	}
	if active := len(slices.DeleteFunc(s.All(), func(b box) bool { return !b.Running() })); active >= maxRunning {
		return &refusal{http.StatusTooManyRequests, "concurrent sandbox limit reached", active, maxRunning}
	}
	made.idle = time.Duration(req.Timeout) * time.Second
	b, err := s.Create("sb-"+model.RandomHex(8), checkpointID, made)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.history = append(s.history, b)
	s.mu.Unlock()
	if err := rouse(b); err != nil {
		return err
	}
	return reply(w, http.StatusCreated, struct {
		ID     string `json:"sandboxID"`
		Status string `json:"status"`
		Token  string `json:"previewAuthToken,omitzero"`
	}{b.ID, "running", made.previewToken})
}

// rouse wakes a sandbox and starts its idle timer afresh.
func rouse(b box) error {
	var at time.Time
	if idle := b.Data().idle; idle > 0 {
		at = time.Now().Add(idle)
	}
	b.SetDeadline(at, func() { _ = b.Pause(providers.PauseKeepsAll) })
	return b.Resume()
}

type view struct {
	size
	ID         string            `json:"sandboxID"`
	Status     string            `json:"status"`
	TemplateID string            `json:"templateID"`
	StartedAt  time.Time         `json:"startedAt"`
	Tags       map[string]string `json:"tags,omitzero"`
	Metadata   map[string]string `json:"metadata,omitzero"`
}

func (s *service) view(b box) view {
	d := b.Data()
	v := view{size: d.size, ID: b.ID, TemplateID: d.template, StartedAt: b.CreatedAt.UTC()}
	v.Status = map[model.State]string{model.Running: "running", model.Paused: "hibernated", model.Terminated: "stopped"}[b.State()]
	if s.documented {
		v.Tags, v.Metadata = d.tags, d.metadata
	}
	return v
}

func (s *service) get(w http.ResponseWriter, _ *http.Request, b box) error {
	return reply(w, http.StatusOK, s.view(b))
}

func (s *service) list(w http.ResponseWriter, _ *http.Request) error {
	var views []view
	for _, b := range slices.Backward(s.everMade()) {
		if len(views) < maxListed && (b.Running() || !s.documented) {
			views = append(views, s.view(b))
		}
	}
	return reply(w, http.StatusOK, views)
}

func destroy(w http.ResponseWriter, _ *http.Request, b box) error { return noContent(w, b.Destroy()) }

func hibernate(w http.ResponseWriter, _ *http.Request, b box) error {
	if !b.Running() {
		return refuse(http.StatusBadRequest, "sandbox is not running")
	}
	return noContent(w, b.Pause(providers.PauseKeepsAll))
}

func (s *service) wake(w http.ResponseWriter, r *http.Request, b box) error {
	req, err := read[createRequest](r)
	if err != nil {
		return err
	}
	b.Update(func(d *data) { d.idle = time.Duration(req.Timeout) * time.Second })
	if err := rouse(b); err != nil {
		return err
	}
	return s.get(w, r, b)
}

func getTags(w http.ResponseWriter, _ *http.Request, b box) error {
	return reply(w, http.StatusOK, struct {
		Tags map[string]string `json:"tags"`
	}{b.Data().tags})
}

func putTags(w http.ResponseWriter, r *http.Request, b box) error {
	const keyCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-:"
	tags, err := read[map[string]string](r)
	if err != nil {
		return err
	}
	for key, value := range tags {
		badKey := key == "" || len(key) > 128 || strings.Trim(key, keyCharacters) != "" || strings.HasPrefix(key, "oc:")
		if badKey || len(value) > 256 || len(tags) > 50 {
			return refuse(http.StatusBadRequest, "invalid tag %q", key)
		}
	}
	b.Update(func(d *data) { d.tags = tags })
	return getTags(w, r, b)
}

type checkpoint struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
	source box
}

func (s *service) findCheckpoint(id string) checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.checkpoints, func(c *checkpoint) bool { return c.ID == id }); i >= 0 {
		return *s.checkpoints[i]
	}
	return checkpoint{}
}

// saveCheckpoint leaves it processing until it has been listed once.
func (s *service) saveCheckpoint(w http.ResponseWriter, r *http.Request, b box) error {
	saved, err := read[checkpoint](r)
	if err != nil || saved.Name == "" || !b.Running() {
		return cmp.Or(err, refuse(http.StatusBadRequest, "a checkpoint needs a name and a running sandbox"))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.checkpoints, func(c *checkpoint) bool { return c.source == b && c.Name == saved.Name }) {
		return refuse(http.StatusConflict, "the name is in use")
	}
	saved.ID, saved.Status, saved.source = model.RandomHex(32), "processing", b
	if err := b.SaveSnapshot(saved.ID); err != nil {
		return err
	}
	s.checkpoints = append(s.checkpoints, &saved)
	return reply(w, http.StatusCreated, saved)
}

func (s *service) listCheckpoints(w http.ResponseWriter, _ *http.Request, b box) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var listed []checkpoint
	for _, saved := range s.checkpoints {
		if saved.source == b {
			saved.Status = "ready"
			listed = append(listed, *saved)
		}
	}
	return reply(w, http.StatusOK, listed)
}

func (s *service) deleteCheckpoint(w http.ResponseWriter, r *http.Request, b box) error {
	id := r.PathValue("checkpoint")
	if s.findCheckpoint(id).source != b {
		return refuse(http.StatusNotFound, "checkpoint not found")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpoints = slices.DeleteFunc(s.checkpoints, func(c *checkpoint) bool { return c.ID == id })
	return noContent(w, s.DeleteSnapshot(id))
}
