package emulator

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

// row is the server's record of a sandbox, which outlives it.
type row struct {
	*emulate.Box[struct{}]
	name, machine, idempotencyKey, accessToken string
	metadata                                   map[string]string
	expiresAt                                  time.Time

	// Service.mu guards the rest.
	lastActive time.Time
	deleting   bool
	public     map[int]bool
}

type sandbox struct {
	ID               string            `json:"id"`
	Provider         string            `json:"provider"`
	Name             string            `json:"name"`
	Status           model.State       `json:"status"`
	Deleted          bool              `json:"deleted"`
	Metadata         map[string]string `json:"metadata"`
	CreatedAt        model.Time        `json:"createdAt"`
	LastActiveAt     model.Time        `json:"lastActiveAt"`
	ExpiresAt        model.Time        `json:"expiresAt"`
	MachineProfileID model.NullString  `json:"machineProfileId"`
}

// view first does what the server's background work would have done by now.
func (s *Service) view(r *row) sandbox {
	s.mu.Lock()
	lastActive, deleting, stuck := r.lastActive, r.deleting, s.stuckDeletes
	s.mu.Unlock()
	if deleting && !stuck {
		_ = r.Destroy()
	} else if time.Since(lastActive) >= idlePause {
		_ = r.Pause(s.backend.pause)
	}
	view := sandbox{
		ID: r.ID, Provider: s.backend.name, Name: r.name, Status: r.State(), Metadata: r.metadata, MachineProfileID: model.NullString(r.machine),
		CreatedAt: model.At(r.CreatedAt), LastActiveAt: model.At(lastActive), ExpiresAt: model.At(r.expiresAt),
	}
	if view.Deleted = view.Status == model.Terminated; deleting {
		view.Status = model.Terminated
	}
	return view
}

func (s *Service) allRows() []*row {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rows)
}

func (s *Service) findRow(id string) *row {
	rows := s.allRows()
	if i := slices.IndexFunc(rows, func(r *row) bool { return r.ID == id }); i >= 0 {
		return rows[i]
	}
	return nil
}

type sandboxRef struct {
	SandboxID string `json:"sandboxId"`
}

func (s *Service) lookUp(id string) (*row, error) {
	if len(id) != 36 || strings.Trim(id, "0123456789abcdef-") != "" {
		return nil, invalid("sandboxId", "Invalid UUID")
	}
	if found := s.findRow(id); found != nil {
		return found, nil
	}
	return nil, notFound.errorf("Sandbox not found")
}

// use returns a running sandbox, and counts as activity in it.
func (s *Service) use(id string) (*row, error) {
	found, err := s.lookUp(id)
	if err != nil {
		return nil, err
	}
	switch status := s.view(found).Status; status {
	case model.Running:
		s.change(func() { found.lastActive = time.Now() })
		return found, nil
	case model.Terminated:
		return nil, notFound.errorf("Sandbox not found")
	default:
		return nil, conflict.errorf("Sandbox is %s", status)
	}
}

type offer struct {
	Providers []string `json:"providers"`
	Default   string   `json:"default"`
}

func (s *Service) offered(*http.Request, noInput) (offer, error) {
	return offer{[]string{s.backend.name}, s.backend.name}, nil
}

type createInput struct {
	LifetimeMinutes int               `json:"lifetimeMinutes"`
	Provider        *string           `json:"provider"`
	Name            *string           `json:"name"`
	Machine         *string           `json:"machine"`
	PublicPreviews  bool              `json:"publicPreviews"`
	Metadata        map[string]string `json:"metadata"`
	IdempotencyKey  *string           `json:"idempotencyKey"`
	SnapshotID      *string           `json:"snapshotId"`
}

func (in createInput) check(b backend) error {
	const keyCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:-"
	for key, value := range in.Metadata {
		if length("metadata", &key, 64) != nil || strings.Trim(key, keyCharacters) != "" || value != "" && length("metadata", &value, 500) != nil {
			return invalid("metadata", "Invalid entry")
		}
	}
	switch {
	case in.Provider != nil && *in.Provider != b.name:
		return preconditionFailed.errorf("Provider %s is not enabled", *in.Provider)
	case in.Machine != nil && *in.Machine != "small" && *in.Machine != "medium":
		return badRequest.errorf("Unknown machine %s", *in.Machine)
	case in.Machine != nil && in.SnapshotID != nil:
		return badRequest.errorf("A snapshot fixes the machine")
	}
	return cmp.Or(
		within("lifetimeMinutes", in.LifetimeMinutes, 1, b.maxMinutes), within("metadata", len(in.Metadata), 0, 20),
		length("name", in.Name, 120), length("idempotencyKey", in.IdempotencyKey, 255), length("snapshotId", in.SnapshotID, 36),
	)
}

func text(optional *string) string { return *cmp.Or(optional, new("")) }

func (s *Service) create(_ *http.Request, in createInput) (sandbox, error) {
	if err := in.check(s.backend); err != nil {
		return sandbox{}, err
	}
	for _, earlier := range s.allRows() {
		if in.IdempotencyKey != nil && earlier.idempotencyKey == *in.IdempotencyKey {
			return s.view(earlier), nil
		}
	}
	if len(s.IDs()) >= maxSandboxes {
		return sandbox{}, forbidden.errorf("Your plan allows %d workspaces", maxSandboxes)
	}
	box, err := s.Create(newID(), text(in.SnapshotID), struct{}{})
	if errors.Is(err, emulate.ErrNoSnapshot) {
		return sandbox{}, notFound.errorf("Snapshot not found")
	} else if err != nil {
		return sandbox{}, err
	}
	made := &row{
		Box: box, name: cmp.Or(text(in.Name), "Sandbox"), machine: text(in.Machine), idempotencyKey: text(in.IdempotencyKey),
		accessToken: model.RandomHex(32), metadata: in.Metadata, public: map[int]bool{},
		expiresAt: box.CreatedAt.Add(model.Minutes(in.LifetimeMinutes)), lastActive: time.Now(),
	}
	box.SetDeadline(made.expiresAt, nil)
	s.change(func() { s.rows = append(s.rows, made) })
	return s.view(made), nil
}

func (s *Service) get(_ *http.Request, in sandboxRef) (sandbox, error) {
	found, err := s.lookUp(in.SandboxID)
	if err != nil {
		return sandbox{}, err
	}
	return s.view(found), nil
}

func (s *Service) list(_ *http.Request, in struct {
	IncludeTerminated bool `json:"includeTerminated"`
},
) (listed []sandbox, _ error) {
	for _, r := range slices.Backward(s.allRows()) {
		if view := s.view(r); len(listed) < 200 && (in.IncludeTerminated || view.Status != model.Terminated) {
			listed = append(listed, view)
		}
	}
	return listed, nil
}

type outcome struct {
	Success bool        `json:"success"`
	Deleted bool        `json:"deleted,omitzero"`
	Status  model.State `json:"status,omitzero"`
}

func (s *Service) terminate(_ *http.Request, in sandboxRef) (outcome, error) {
	found, err := s.lookUp(in.SandboxID)
	if err != nil {
		return outcome{}, err
	}
	var again bool
	s.change(func() { again, found.deleting = found.deleting, true })
	switch {
	case s.view(found).Deleted:
		return outcome{Success: true, Deleted: true}, nil
	case again:
		return outcome{}, conflict.errorf("Deletion is in progress")
	}
	return outcome{}, badGateway.errorf("The provider has not confirmed the deletion")
}

type workspaceRef struct {
	WorkspaceID string `json:"workspaceId"`
}

func (s *Service) workspace(id string, status model.State) (*row, error) {
	found, err := s.lookUp(id)
	if err == nil && s.view(found).Status != status {
		err = badRequest.errorf("Workspace is not %s", status)
	}
	return found, err
}

func (s *Service) pause(_ *http.Request, in workspaceRef) (outcome, error) {
	found, err := s.workspace(in.WorkspaceID, model.Running)
	if err != nil {
		return outcome{}, err
	}
	return outcome{Success: true}, found.Pause(s.backend.pause)
}

func (s *Service) restart(_ *http.Request, in workspaceRef) (outcome, error) {
	found, err := s.workspace(in.WorkspaceID, model.Paused)
	if err != nil {
		return outcome{}, err
	}
	s.change(func() { found.lastActive = time.Now() })
	return outcome{Success: true, Status: model.Running}, found.Resume()
}

type snapshot struct {
	ID        string     `json:"id"`
	Provider  string     `json:"provider"`
	Label     string     `json:"label"`
	CreatedAt model.Time `json:"createdAt"`
}

func (s *Service) saveSnapshot(_ *http.Request, in struct {
	sandboxRef
	Label string `json:"label"`
},
) (snapshot, error) {
	found, err := s.use(in.SandboxID)
	if err = cmp.Or(length("label", &in.Label, 120), err); err != nil {
		return snapshot{}, err
	}
	if s.backend.snapshots == providers.SnapshotsNone {
		return snapshot{}, preconditionFailed.errorf("%s cannot save snapshots", s.backend.name)
	}
	saved := snapshot{newID(), s.backend.name, in.Label, model.At(time.Now())}
	if err := found.SaveSnapshot(saved.ID); err != nil {
		return snapshot{}, err
	}
	s.change(func() { s.snapshots = slices.Insert(s.snapshots, 0, saved) })
	if s.backend.snapshots == providers.SnapshotsStop {
		return saved, found.Pause(s.backend.pause)
	}
	return saved, nil
}

func (s *Service) listSnapshots(*http.Request, noInput) ([]snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.snapshots), nil
}

func (s *Service) deleteSnapshot(_ *http.Request, in struct {
	SnapshotID string `json:"snapshotId"`
},
) (outcome, error) {
	s.change(func() {
		s.snapshots = slices.DeleteFunc(s.snapshots, func(saved snapshot) bool { return saved.ID == in.SnapshotID })
	})
	err := s.DeleteSnapshot(in.SnapshotID)
	if errors.Is(err, emulate.ErrNoSnapshot) {
		err = notFound.errorf("Snapshot not found")
	}
	return outcome{Success: true}, err
}
