package emulator

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"sandbar/model"
	"sandbar/providers/emulate"
)

const authHeader = "X-Exedev-Authorization"

// vmKey opens one VM's ports. It outlives the VM.
type vmKey struct {
	Name      string `json:"name"`
	vm, token string
	// expires is zero for never.
	expires time.Time
}

func (s *service) mintKey(c call) {
	key := vmKey{Name: c.flag("label"), vm: c.flag("vm"), token: "exe1." + model.RandomHex(32)}
	if lifetime, err := time.ParseDuration(c.flag("exp")); err == nil {
		key.expires = time.Now().Add(lifetime)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.Find(key.vm) == nil:
		c.print(line(complaint{"VM not found", "vm_not_found"}))
	case slices.ContainsFunc(s.keys, func(k vmKey) bool { return k.Name == key.Name }):
		c.fail(http.StatusUnprocessableEntity, "a key with that label exists")
	case key.expires.IsZero() && emulate.Bearer(c.r) == ExpiringToken:
		c.fail(http.StatusUnprocessableEntity, "Cannot create a new key that outlives the current one")
	default:
		s.keys = append(s.keys, key)
		c.print(line(struct {
			Token     string `json:"token"`
			ExpiresAt string `json:"expires_at,omitzero"`
		}{key.token, model.At(key.expires).String()}))
	}
}

func (s *service) listKeys(c call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.print(line(map[string][]vmKey{"ssh_keys": s.keys}))
}

func (s *service) removeKey(c call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.keys, func(k vmKey) bool { return k.Name == c.operand() })
	if i < 0 {
		c.print(line(complaint{Error: "no such key"}))
		return
	}
	s.keys = slices.Delete(s.keys, i, i+1)
	c.print(line(map[string]string{"status": "deleted"}))
}

func (s *service) opens(header, vm string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.keys, func(k vmKey) bool {
		return k.vm == vm && header == "Bearer "+k.token && (k.expires.IsZero() || time.Now().Before(k.expires))
	})
}

func (s *service) servePreview(w http.ResponseWriter, r *http.Request, name, digits string) {
	port, _ := strconv.Atoi(digits)
	switch b := s.Find(name); {
	case b == nil || port < 3000 || port > 9999:
		http.NotFound(w, r)
	case !s.opens(r.Header.Get(authHeader), name):
		http.Error(w, "Log in to exe.dev", http.StatusUnauthorized)
	default:
		r.Header.Del(authHeader)
		b.Proxy(w, r, port)
	}
}
