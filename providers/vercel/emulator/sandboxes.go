package emulator

import (
	"cmp"
	"errors"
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

type handler = func(http.ResponseWriter, *http.Request, *box)

func (s *service) routeSandboxes() {
	s.mux.HandleFunc("POST /api/v2/sandboxes", s.create)
	s.mux.HandleFunc("POST /api/v3/sandboxes", s.create)
	s.mux.HandleFunc("GET /api/v2/sandboxes", s.list)
	s.mux.HandleFunc("GET /api/v2/sandboxes/snapshots/{id}", s.aboutSnapshot)
	s.mux.HandleFunc("DELETE /api/v2/sandboxes/snapshots/{id}", s.aboutSnapshot)
	for method, serve := range map[string]handler{"GET": s.get, "PATCH": update, "DELETE": remove} {
		s.mux.HandleFunc(method+" /api/v2/sandboxes/{name}", func(w http.ResponseWriter, r *http.Request) {
			switch b := s.Find(r.PathValue("name")); {
			case !inProject(w, r.URL.Query().Get("projectId")):
			case b == nil:
				fail(w, http.StatusNotFound, "not_found", "Named sandbox '%s' not found for this project.", r.PathValue("name"))
			default:
				serve(w, r, b)
			}
		})
	}
}

// settings are what a create and an update both take.
type settings struct {
	Timeout    int64             `json:"timeout"`
	Persistent *bool             `json:"persistent"`
	Tags       map[string]string `json:"tags"`
	Ports      []int             `json:"ports"`
	Resources  struct {
		VCPUs int `json:"vcpus"`
	} `json:"resources"`
	SnapshotID string `json:"currentSnapshotId"`
}

func (c settings) check() error {
	switch {
	case len(c.Tags) > maxTags:
		return fmt.Errorf("`tags` should NOT have more than %d properties", maxTags)
	case len(c.Ports) > maxPorts:
		return fmt.Errorf("`ports` should NOT have more than %d items", maxPorts)
	case c.Resources.VCPUs > maxVCPUs:
		return fmt.Errorf("`resources.vcpus` should be <= %d", maxVCPUs)
	case c.Timeout > longestSession.Milliseconds():
		return fmt.Errorf("`timeout` should be <= %d", longestSession.Milliseconds())
	}
	return nil
}

func (c settings) apply(data *sandbox) {
	data.timeout = cmp.Or(time.Duration(c.Timeout)*time.Millisecond, data.timeout)
	data.persistent = *cmp.Or(c.Persistent, &data.persistent)
	data.vcpus, data.snapshotID = cmp.Or(c.Resources.VCPUs, data.vcpus), cmp.Or(c.SnapshotID, data.snapshotID)
	if c.Tags != nil {
		data.tags = c.Tags
	}
	if c.Ports != nil {
		data.ports = c.Ports
	}
}

func (s *service) create(w http.ResponseWriter, r *http.Request) {
	body, err := emulate.ReadJSON[struct {
		settings
		ProjectID string            `json:"projectId"`
		Name      string            `json:"name"`
		Runtime   string            `json:"runtime"`
		Env       map[string]string `json:"env"`
		Source    struct {
			SnapshotID string `json:"snapshotId"`
		} `json:"source"`
	}](r)
	if body.Runtime != "" && body.Source.SnapshotID != "" {
		err = errors.New("`runtime` cannot be given with a snapshot")
	}
	if refused(w, cmp.Or(err, body.check())) || !inProject(w, body.ProjectID) {
		return
	}
	data := sandbox{
		runtime: body.Runtime, env: body.Env, vcpus: 2, persistent: true, timeout: 5 * time.Minute,
		subdomain: "sb" + model.RandomHex(12), terminalToken: model.RandomHex(32), snapshotID: body.Source.SnapshotID,
	}
	body.apply(&data)
	data.beginSession()
	b, err := s.Create(cmp.Or(body.Name, "sandbox-"+model.RandomHex(12)), body.Source.SnapshotID, data)
	if errors.Is(err, emulate.ErrNoSnapshot) {
		fail(w, http.StatusGone, "snapshot_not_found", "The snapshot has expired or was deleted.")
	} else if !refused(w, err) {
		s.endAt(b, data.startedAt.Add(data.timeout))
		describe(r, b).send(w)
	}
}

func (s *sandbox) beginSession() {
	s.sessions, s.startedAt = append(slices.Clip(s.sessions), "sbx_"+model.RandomHex(24)), time.Now()
}

func (s *service) endAt(b *box, deadline time.Time) {
	b.SetDeadline(deadline, func() { _, _ = s.endSession(b, b.Data().persistent) })
}

// endSession stops the sandbox. Unless saved, its files are lost; its record stays.
func (s *service) endSession(b *box, save bool) (snapshot, error) {
	if !save || !b.Running() {
		return snapshot{}, b.Pause(providers.PauseLosesFiles)
	}
	now := time.Now().UnixMilli()
	saved := snapshot{"snap_" + model.RandomHex(24), b.Data().session(), region, "created", 0, now, now}
	if err := b.SaveSnapshot(saved.ID); err != nil {
		return snapshot{}, err
	}
	s.snapshots.Put(saved.ID, saved)
	b.Update(func(data *sandbox) { data.snapshotID = saved.ID })
	return saved, b.Pause(providers.PauseLosesFiles)
}

func (s *service) get(w http.ResponseWriter, r *http.Request, b *box) {
	if r.URL.Query().Get("resume") == "true" && !b.Running() {
		if err := b.ResumeFrom(b.Data().snapshotID); errors.Is(err, emulate.ErrNoSnapshot) {
			fail(w, http.StatusGone, "snapshot_not_found", "The snapshot has expired or was deleted.")
			return
		} else if refused(w, err) {
			return
		}
		b.Update((*sandbox).beginSession)
		s.endAt(b, b.Data().startedAt.Add(b.Data().timeout))
	}
	describe(r, b).send(w)
}

func update(w http.ResponseWriter, r *http.Request, b *box) {
	if body, err := emulate.ReadJSON[settings](r); !refused(w, cmp.Or(err, body.check())) {
		b.Update(body.apply)
		view := describe(r, b)
		reply{Sandbox: view.Sandbox, Routes: view.Routes}.send(w)
	}
}

func remove(w http.ResponseWriter, r *http.Request, b *box) {
	if view := describe(r, b); !refused(w, b.Destroy()) {
		reply{Sandbox: view.Sandbox}.send(w)
	}
}

func (s *service) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	limit, _ := strconv.Atoi(cmp.Or(query.Get("limit"), "20"))
	if limit < 1 || limit > 50 || len(query["tags"]) > 1 {
		refused(w, errors.New("`limit` should be <= 50, and `tags` takes one filter"))
		return
	}
	if !inProject(w, query.Get("project")) {
		return
	}
	tag, value, _ := strings.Cut(query.Get("tags"), ":")
	var matches []sandboxView
	for _, b := range slices.Backward(s.All()) {
		if b.Data().tags[tag] == value {
			matches = append(matches, describe(r, b).Sandbox)
		}
	}
	type pagination struct {
		Count int              `json:"count"`
		Next  model.NullString `json:"next"`
	}
	page, next := emulate.Page(matches, query.Get("cursor"), limit)
	emulate.WriteJSON(w, http.StatusOK, struct {
		Sandboxes  []sandboxView `json:"sandboxes"`
		Pagination pagination    `json:"pagination"`
	}{page, pagination{len(page), model.NullString(next)}})
}

func (s *service) aboutSnapshot(w http.ResponseWriter, r *http.Request) {
	found, known := s.snapshots.Get(r.PathValue("id"))
	if !known {
		fail(w, http.StatusNotFound, "not_found", "Snapshot not found.")
		return
	}
	if r.Method == http.MethodDelete {
		if refused(w, s.DeleteSnapshot(found.ID)) {
			return
		}
		found.Status = "deleted"
		s.snapshots.Put(found.ID, found)
	}
	reply{Snapshot: found}.send(w)
}
