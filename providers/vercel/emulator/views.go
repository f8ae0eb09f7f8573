package emulator

import (
	"net/http"
	"strconv"
	"time"

	"sandbar/providers/emulate"
	"sandbar/providers/vercel"
)

// common is what a sandbox and a session both report.
type common struct {
	Status    string `json:"status"`
	VCPUs     int    `json:"vcpus"`
	Memory    int    `json:"memory"`
	Region    string `json:"region"`
	Runtime   string `json:"runtime,omitzero"`
	Cwd       string `json:"cwd"`
	Timeout   int64  `json:"timeout"`
	CreatedAt int64  `json:"createdAt"`
	UpdatedAt int64  `json:"updatedAt"`
}

type sandboxView struct {
	common
	Name       string            `json:"name"`
	Persistent bool              `json:"persistent"`
	SessionID  string            `json:"currentSessionId"`
	SnapshotID string            `json:"currentSnapshotId,omitzero"`
	Tags       map[string]string `json:"tags,omitempty"`
	ExpiresAt  int64             `json:"expiresAt,omitzero"`
}

type sessionView struct {
	common
	ID          string `json:"id"`
	RequestedAt int64  `json:"requestedAt"`
	StartedAt   int64  `json:"startedAt"`
}

type route struct {
	URL       string `json:"url"`
	Subdomain string `json:"subdomain"`
	Port      int    `json:"port"`
}

type snapshot struct {
	ID        string `json:"id"`
	SessionID string `json:"sourceSessionId"`
	Region    string `json:"region"`
	Status    string `json:"status"`
	SizeBytes int    `json:"sizeBytes"`
	CreatedAt int64  `json:"createdAt"`
	UpdatedAt int64  `json:"updatedAt"`
}

// reply has the members of every reply about a sandbox; each call sends those of its own.
type reply struct {
	Sandbox  sandboxView `json:"sandbox,omitzero"`
	Session  sessionView `json:"session,omitzero"`
	Routes   []route     `json:"routes,omitzero"`
	Snapshot snapshot    `json:"snapshot,omitzero"`
}

func (r reply) send(w http.ResponseWriter) { emulate.WriteJSON(w, http.StatusOK, r) }

func describe(r *http.Request, b *box) reply {
	data := b.Data()
	shared := common{
		"stopped", data.vcpus, data.vcpus * 2048, region, data.runtime, vercel.Home,
		data.timeout.Milliseconds(), b.CreatedAt.UnixMilli(), time.Now().UnixMilli(),
	}
	view := reply{
		Sandbox: sandboxView{shared, b.ID, data.persistent, data.session(), data.snapshotID, data.tags, 0},
		Session: sessionView{shared, data.session(), data.startedAt.UnixMilli(), data.startedAt.UnixMilli()},
		Routes:  []route{},
	}
	view.Session.Timeout = b.Deadline().Sub(data.startedAt).Milliseconds()
	if b.Running() {
		view.Sandbox.Status, view.Session.Status, view.Sandbox.ExpiresAt = "running", "running", b.Deadline().UnixMilli()
	}
	for _, port := range data.ports {
		label := data.subdomain + "-" + strconv.Itoa(port)
		view.Routes = append(view.Routes, route{emulate.Subdomain(r, label), label, port})
	}
	return view
}
