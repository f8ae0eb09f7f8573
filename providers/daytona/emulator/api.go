package emulator

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
	"uuid"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

const snapshotIDPrefix = "id-of-"

func (s *service) routeAPI() {
	s.mux.HandleFunc("POST /api/sandbox", s.create)
	s.mux.HandleFunc("GET /api/sandbox", s.list)
	s.mux.HandleFunc("GET /api/snapshots/{name}", s.getSnapshot)
	s.mux.HandleFunc("DELETE /api/snapshots/{id}", s.deleteSnapshot)
	s.route(map[string]func(http.ResponseWriter, *http.Request, *box){
		"GET /api/sandbox/{id}":                          get,
		"DELETE /api/sandbox/{id}":                       change("destroying", (*box).Destroy),
		"POST /api/sandbox/{id}/stop":                    change("stopping", stop),
		"POST /api/sandbox/{id}/start":                   change("starting", start),
		"POST /api/sandbox/{id}/snapshot":                s.snapshot,
		"POST /api/sandbox/{id}/{timer}/{minutes}":       setTimer,
		"PUT /api/sandbox/{id}/labels":                   setLabels,
		"GET /api/sandbox/{id}/ports/{port}/preview-url": previewURL,
		"GET /api/sandbox/{id}/toolbox-proxy-url": func(w http.ResponseWriter, r *http.Request, _ *box) {
			emulate.WriteJSON(w, http.StatusOK, map[string]string{"url": emulate.Origin(r) + "/toolbox"})
		},
	})
}

type described struct {
	settings
	ID              string    `json:"id"`
	OrganizationID  string    `json:"organizationId"`
	User            string    `json:"user"`
	NetworkBlockAll bool      `json:"networkBlockAll"`
	GPU             int       `json:"gpu"`
	State           string    `json:"state"`
	CreatedAt       time.Time `json:"createdAt"`
	AutoDestroyAt   time.Time `json:"autoDestroyAt,omitzero"`
	ToolboxProxyURL string    `json:"toolboxProxyUrl"`
}

// look describes a sandbox, and ends its passing state.
func look(r *http.Request, b *box) described {
	defer b.Update(func(data *sandbox) { data.changing = "" })
	return describe(r, b)
}

func describe(r *http.Request, b *box) described {
	data, state := b.Data(), "stopped"
	if b.Running() {
		state = "started"
	}
	return described{
		settings: data.settings, ID: b.ID, OrganizationID: "organization", User: "daytona", State: cmp.Or(data.changing, state),
		CreatedAt: b.CreatedAt, AutoDestroyAt: b.Deadline(), ToolboxProxyURL: emulate.Origin(r) + "/toolbox",
	}
}

func (s *service) create(w http.ResponseWriter, r *http.Request) {
	body, err := emulate.ReadJSON[struct {
		settings
		TTLMinutes int `json:"ttlMinutes"`
		BuildInfo  *struct {
			Dockerfile string `json:"dockerfileContent"`
		} `json:"buildInfo"`
	}](r)
	switch {
	case refused(w, r, err):
	case body.Snapshot != "" && (body.BuildInfo != nil || body.CPU+body.Memory+body.Disk > 0):
		fail(w, r, http.StatusBadRequest, "Cannot specify Sandbox resources when using a snapshot")
	case body.BuildInfo != nil && !strings.HasPrefix(body.BuildInfo.Dockerfile, "FROM "):
		fail(w, r, http.StatusBadRequest, "The Dockerfile has no FROM line")
	case body.CPU > 4 || body.Memory > 8 || body.Disk > 10:
		fail(w, r, http.StatusBadRequest, "The request exceeds the maximum allowed per sandbox (4 CPU, 8 GB memory, 10 GB disk)")
	case s.FindFunc(func(b *box) bool { return b.Data().Name == body.Name }) != nil:
		fail(w, r, http.StatusConflict, "Sandbox with name %s already exists", body.Name)
	default:
		id, data := uuid.NewV4().String(), sandbox{settings: body.settings, previewToken: model.RandomHex(32), changing: "creating"}
		data.Name, data.Target = cmp.Or(data.Name, id), cmp.Or(data.Target, "us")
		data.CPU, data.Memory, data.Disk = cmp.Or(data.CPU, 1), cmp.Or(data.Memory, 1), cmp.Or(data.Disk, 3)
		data.AutoStopInterval, data.AutoDeleteInterval = cmp.Or(data.AutoStopInterval, new(15)), cmp.Or(data.AutoDeleteInterval, new(-1))
		if b, err := s.Create(id, data.Snapshot, data); !refused(w, r, err) {
			setTTL(b, body.TTLMinutes)
			emulate.WriteJSON(w, http.StatusOK, look(r, b))
		}
	}
}

func setTTL(b *box, minutes int) {
	var deadline time.Time
	if minutes > 0 {
		deadline = time.Now().Add(model.Minutes(minutes))
	}
	b.SetDeadline(deadline, nil)
}

func get(w http.ResponseWriter, r *http.Request, b *box) {
	emulate.WriteJSON(w, http.StatusOK, look(r, b))
}

func (s *service) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	var filter map[string]string
	if refused(w, r, json.Unmarshal([]byte(cmp.Or(query.Get("labels"), "{}")), &filter)) {
		return
	}
	limit, _ := strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	if limit < 1 || limit > 200 {
		fail(w, r, http.StatusBadRequest, "limit must not be greater than 200")
		return
	}
	var matches []described
	for _, b := range s.All() {
		match := true
		for name, value := range filter {
			match = match && b.Data().Labels[name] == value
		}
		if match {
			matches = append(matches, look(r, b))
		}
	}
	var reply struct {
		Items      []described      `json:"items"`
		NextCursor model.NullString `json:"nextCursor"`
	}
	page, next := emulate.Page(matches, query.Get("cursor"), limit)
	reply.Items, reply.NextCursor = page, model.NullString(next)
	emulate.WriteJSON(w, http.StatusOK, reply)
}

// change serves a change of state. One that arrives during another is refused,
// and stands for the time that the other needed.
func change(passing string, work func(*box) error) func(http.ResponseWriter, *http.Request, *box) {
	return func(w http.ResponseWriter, r *http.Request, b *box) {
		if b.Data().changing != "" {
			fail(w, r, http.StatusConflict, "Sandbox state change in progress: %s", look(r, b).State)
		} else if !refused(w, r, work(b)) {
			b.Update(func(data *sandbox) { data.changing = passing })
			emulate.WriteJSON(w, http.StatusOK, describe(r, b))
		}
	}
}

func stop(b *box) error {
	switch {
	case !b.Running():
		return errors.New("the sandbox is not started")
	case *b.Data().AutoDeleteInterval == 0:
		return b.Destroy()
	}
	return b.Pause(providers.PauseKeepsFiles)
}

func start(b *box) error {
	b.Update(func(data *sandbox) { data.previewToken = model.RandomHex(32) })
	return b.Resume()
}

func setTimer(w http.ResponseWriter, r *http.Request, b *box) {
	minutes, err := strconv.Atoi(r.PathValue("minutes"))
	switch timer := r.PathValue("timer"); {
	case err != nil:
	case timer == "ttl":
		setTTL(b, minutes)
	case timer == "autostop":
		b.Update(func(data *sandbox) { data.AutoStopInterval = &minutes })
	case timer == "autodelete":
		if b.Update(func(data *sandbox) { data.AutoDeleteInterval = &minutes }); minutes == 0 && !b.Running() {
			err = b.Destroy()
		}
	default:
		err = errors.New("the emulator does not know this timer")
	}
	if !refused(w, r, err) {
		emulate.WriteJSON(w, http.StatusOK, describe(r, b))
	}
}

func setLabels(w http.ResponseWriter, r *http.Request, b *box) {
	body, err := emulate.ReadJSON[struct {
		Labels map[string]string `json:"labels"`
	}](r)
	if !refused(w, r, err) {
		b.Update(func(data *sandbox) { data.Labels = body.Labels })
		emulate.WriteJSON(w, http.StatusOK, body)
	}
}

func previewURL(w http.ResponseWriter, r *http.Request, b *box) {
	emulate.WriteJSON(w, http.StatusOK, map[string]string{
		"sandboxId": b.ID, "url": emulate.Subdomain(r, r.PathValue("port")+"-"+b.ID), "token": b.Data().previewToken,
	})
}

func (s *service) snapshot(w http.ResponseWriter, r *http.Request, b *box) {
	body, err := emulate.ReadJSON[struct {
		Name string `json:"name"`
	}](r)
	switch {
	case refused(w, r, err):
	case s.HasSnapshot(body.Name):
		fail(w, r, http.StatusConflict, "Snapshot with name %s already exists", body.Name)
	default:
		change("snapshotting", func(b *box) error { return b.SaveSnapshot(body.Name) })(w, r, b)
	}
}

func (s *service) getSnapshot(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.PathValue("name"), snapshotIDPrefix)
	if !s.HasSnapshot(name) {
		fail(w, r, http.StatusNotFound, "Snapshot with name %s not found", name)
		return
	}
	emulate.WriteJSON(w, http.StatusOK, struct {
		ID              string           `json:"id"`
		Name            string           `json:"name"`
		State           string           `json:"state"`
		General         bool             `json:"general"`
		Size            int              `json:"size"`
		Entrypoint      []string         `json:"entrypoint"`
		CPU             int              `json:"cpu"`
		GPU             int              `json:"gpu"`
		Mem             int              `json:"mem"`
		Disk            int              `json:"disk"`
		ErrorReason     model.NullString `json:"errorReason"`
		CreatedAt       time.Time        `json:"createdAt"`
		UpdatedAt       time.Time        `json:"updatedAt"`
		LastUsedAt      time.Time        `json:"lastUsedAt"`
		SourceSandboxID model.NullString `json:"sourceSandboxId"`
	}{ID: snapshotIDPrefix + name, Name: name, State: "active"})
}

// deleteSnapshot takes only the id, not the name.
func (s *service) deleteSnapshot(w http.ResponseWriter, r *http.Request) {
	if name, isID := strings.CutPrefix(r.PathValue("id"), snapshotIDPrefix); !isID || s.DeleteSnapshot(name) != nil {
		fail(w, r, http.StatusNotFound, "Snapshot %s not found", r.PathValue("id"))
	}
}
