package emulator

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

const maxTTLSeconds = 30 * 24 * 3600

type sandboxView struct {
	ID           string     `json:"id"`
	Name         string     `json:"name"`
	State        string     `json:"state"`
	Type         string     `json:"type"`
	Access       string     `json:"access"`
	Subdomain    string     `json:"subdomain"`
	TTLSeconds   int        `json:"ttlSeconds"`
	CreatedAt    model.Time `json:"createdAt"`
	ArchiveAfter model.Time `json:"archiveAfter"`
	StoppedAt    model.Time `json:"stoppedAt"`
}

func view(b *box) sandboxView {
	m, state := b.Data(), "ready"
	if !m.looked {
		state = "provisioning"
		b.Update(func(m *machine) { m.looked = true })
	}
	if !b.Running() {
		state = "archived"
	}
	return sandboxView{
		ID: b.ID, Name: m.name, State: state, Type: m.size, Access: "owner", Subdomain: subdomain(b), TTLSeconds: int(m.ttl.Seconds()),
		CreatedAt: model.At(b.CreatedAt), ArchiveAfter: model.At(b.Deadline()), StoppedAt: model.At(m.stoppedAt),
	}
}

func show(w http.ResponseWriter, status int, kind string, b *box) *failure {
	emulate.WriteJSON(w, status, struct {
		envelope
		Sandbox sandboxView `json:"sandbox"`
	}{envelope{true, kind}, view(b)})
	return nil
}

func newID() string {
	const alphabet = "23456789abcdefghjkmnpqrstuvwxyz"
	id := []byte("bx_")
	for range 8 {
		id = append(id, alphabet[rand.N(len(alphabet))])
	}
	return string(id)
}

// settings is the body of a create, an update or a resume.
type settings struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	From       string `json:"from"`
	TTLSeconds *int   `json:"ttlSeconds"`
}

func readSettings(r *http.Request) (settings, *failure) {
	body, err := emulate.ReadJSON[settings](r)
	switch {
	case err != nil:
		return body, invalid("invalid_json", err.Error())
	case len(body.Name) > 120:
		return body, invalid("invalid_name", "name must be at most 120 characters")
	case !slices.Contains([]string{"", "small", "default", "large"}, body.Type):
		return body, invalid("invalid_type", "unknown sandbox type")
	case body.TTLSeconds != nil && (*body.TTLSeconds < 1 || *body.TTLSeconds > maxTTLSeconds):
		return body, invalid("invalid_ttl", "ttlSeconds must be 1 to 2592000")
	}
	return body, nil
}

// restartClock counts the lifetime, a new one if given, from now.
func restartClock(b *box, ttlSeconds *int) {
	if ttlSeconds != nil {
		b.Update(func(m *machine) { m.ttl = time.Duration(*ttlSeconds) * time.Second })
	}
	b.SetDeadline(time.Now().Add(b.Data().ttl), func() { _ = archive(b) })
}

func archive(b *box) error {
	if b.Running() {
		b.Update(func(m *machine) { m.stoppedAt, m.hosted = time.Now(), nil })
	}
	return b.Pause(providers.PauseKeepsFiles)
}

func (s *service) create(w http.ResponseWriter, r *http.Request) *failure {
	body, bad := readSettings(r)
	if bad != nil {
		return bad
	}
	s.creating.Lock()
	defer s.creating.Unlock()
	once := r.Header.Get("Idempotency-Key")
	if b := s.FindFunc(func(b *box) bool { return once != "" && b.Data().idempotencyKey == once }); b != nil {
		return show(w, http.StatusAccepted, "sandbox.created", b)
	}
	b, err := s.Create(newID(), body.From, machine{name: body.Name, size: cmp.Or(body.Type, "default"), idempotencyKey: once, ttl: time.Hour})
	if errors.Is(err, emulate.ErrNoSnapshot) {
		return &failure{http.StatusNotFound, "not_found", "Snapshot not found"}
	} else if err != nil {
		return internal(err)
	}
	restartClock(b, body.TTLSeconds)
	return show(w, http.StatusAccepted, "sandbox.created", b)
}

func (s *service) list(w http.ResponseWriter, r *http.Request) *failure {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	boxes, next := emulate.Page(s.All(), query.Get("cursor"), limit)
	query.Del("limit")
	query.Del("cursor")
	if err != nil || limit < 1 || limit > 200 || len(query) > 0 {
		return invalid("invalid_query", "bad query")
	}
	var views []sandboxView
	for _, b := range boxes {
		views = append(views, view(b))
	}
	type pageInfo struct {
		NextCursor model.NullString `json:"nextCursor"`
		HasMore    bool             `json:"hasMore"`
		Limit      int              `json:"limit"`
	}
	emulate.WriteJSON(w, http.StatusOK, struct {
		envelope
		Sandboxes []sandboxView `json:"sandboxes"`
		PageInfo  pageInfo      `json:"pageInfo"`
	}{envelope{true, "sandbox.list"}, views, pageInfo{model.NullString(next), next != "", limit}})
	return nil
}

func get(w http.ResponseWriter, _ *http.Request, b *box) *failure {
	return show(w, http.StatusOK, "sandbox.info", b)
}

func update(w http.ResponseWriter, r *http.Request, b *box) *failure {
	body, bad := readSettings(r)
	if bad != nil {
		return bad
	}
	b.Update(func(m *machine) { m.name = cmp.Or(body.Name, m.name) })
	if body.TTLSeconds != nil {
		restartClock(b, body.TTLSeconds)
	}
	return show(w, http.StatusOK, "sandbox.updated", b)
}

func remove(w http.ResponseWriter, r *http.Request, b *box) *failure {
	if r.Header.Get("X-Ascii-Confirm-Delete") != b.ID {
		return &failure{http.StatusConflict, "confirmation_required", "X-Ascii-Confirm-Delete must be the sandbox's id"}
	}
	if err := b.Destroy(); err != nil {
		return internal(err)
	}
	emulate.WriteJSON(w, http.StatusAccepted, envelope{true, "sandbox.deleting"})
	return nil
}

func stop(w http.ResponseWriter, _ *http.Request, b *box) *failure {
	if !b.Running() {
		return show(w, http.StatusOK, "sandbox.stopping", b)
	}
	if err := archive(b); err != nil {
		return internal(err)
	}
	return show(w, http.StatusAccepted, "sandbox.stopping", b)
}

func resume(w http.ResponseWriter, r *http.Request, b *box) *failure {
	body, bad := readSettings(r)
	if bad != nil {
		return bad
	}
	if err := b.Resume(); err != nil {
		return internal(err)
	}
	b.Update(func(m *machine) { m.stoppedAt = time.Time{} })
	restartClock(b, body.TTLSeconds)
	return show(w, http.StatusAccepted, "sandbox.resuming", b)
}

func showSnapshot(w http.ResponseWriter, status int, name, state string) *failure {
	emulate.WriteJSON(w, status, struct {
		envelope
		Snapshot map[string]string `json:"snapshot"`
	}{envelope{true, "snapshot.saved"}, map[string]string{"name": name, "status": state}})
	return nil
}

func (s *service) saveSnapshot(w http.ResponseWriter, r *http.Request) *failure {
	body, err := emulate.ReadJSON[struct {
		SandboxID string `json:"sandboxId"`
		Name      string `json:"name"`
	}](r)
	if err != nil || body.Name == "" || len(body.Name) > 63 {
		return invalid("invalid_name", "name must be 1 to 63 characters")
	}
	b := s.Find(body.SandboxID)
	if b == nil {
		return notFound
	}
	if err := b.SaveSnapshot(body.Name); err != nil {
		return notReady
	}
	return showSnapshot(w, http.StatusAccepted, body.Name, "saving")
}

func (s *service) getSnapshot(w http.ResponseWriter, r *http.Request) *failure {
	if !s.HasSnapshot(r.PathValue("name")) {
		return notFound
	}
	return showSnapshot(w, http.StatusOK, r.PathValue("name"), "ready")
}

func (s *service) deleteSnapshot(w http.ResponseWriter, r *http.Request) *failure {
	if s.DeleteSnapshot(r.PathValue("name")) != nil {
		return notFound
	}
	emulate.WriteJSON(w, http.StatusOK, envelope{true, "snapshot.deleted"})
	return nil
}
