package emulator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

const requestLimit = 30 * time.Second

type vmView struct {
	Name     string `json:"vm_name"`
	Status   string `json:"status,omitzero"`
	HTTPSURL string `json:"https_url"`
	SSHDest  string `json:"ssh_dest"`
}

func view(b *box, status string) vmView {
	return vmView{Name: b.ID, Status: status, HTTPSURL: "https://" + b.ID + ".exe.xyz", SSHDest: b.ID + ".exe.xyz"}
}

func (s *service) create(c call) {
	name := cmp.Or(c.flag("name"), "vm-"+model.RandomHex(8))
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		c.fail(http.StatusUnprocessableEntity, "invalid VM name")
		return
	}
	b, err := s.Create(name, "", vm{lagging: 1})
	if err != nil {
		c.fail(http.StatusUnprocessableEntity, "cannot create "+name+": "+err.Error())
		return
	}
	c.print(line(view(b, "")))
}

func (s *service) list(c call) {
	var vms []vmView
	for _, b := range s.All() {
		if matched, _ := path.Match(cmp.Or(c.operand(), "*"), b.ID); matched {
			vms = append(vms, view(b, string(b.State())))
		}
	}
	c.print(line(map[string][]vmView{"vms": vms}))
}

// remove reports failure with status 200, as exe.dev does.
func (s *service) remove(c call) {
	result := map[string][]string{"deleted": nil, "failed": nil}
	if b := s.Find(c.operand()); b == nil {
		c.print(line(complaint{Error: "VM " + strconv.Quote(c.operand()) + " not found"}))
		result["failed"] = []string{c.operand()}
	} else if b.Destroy() != nil {
		result["failed"] = []string{b.ID}
	} else {
		result["deleted"] = []string{b.ID}
	}
	c.print(line(result))
}

func (s *service) pause(c call) {
	s.change(c, model.Running, func(b *box) error { return b.Pause(providers.PauseKeepsAll) })
}

func (s *service) resume(c call) {
	s.change(c, model.Paused, func(b *box) error {
		b.Update(func(v *vm) { v.lagging = 1 })
		return b.Resume()
	})
}

func (s *service) change(c call, from model.State, apply func(*box) error) {
	b := s.Find(c.operand())
	if b == nil || b.State() != from {
		c.print(line(complaint{Error: "no " + string(from) + " VM named " + c.operand()}))
	} else if err := apply(b); err != nil {
		c.fail(http.StatusInternalServerError, err.Error())
	} else {
		c.print(line(view(b, string(b.State()))))
	}
}

// reachable returns the VM that ssh names, or says why it cannot be reached.
func (s *service) reachable(c call) *box {
	b := s.Find(c.operand())
	switch {
	case b == nil:
		emulate.WriteJSON(c.w, http.StatusUnprocessableEntity, complaint{"VM not found", "vm_not_found"})
		return nil
	case !b.Running():
		emulate.WriteJSON(c.w, http.StatusUnprocessableEntity, complaint{"VM is not running", "vm_not_running"})
		return nil
	}
	lagging := false
	b.Update(func(v *vm) { lagging, v.lagging = v.lagging > 0, max(v.lagging-1, 0) })
	if lagging {
		c.fail(http.StatusUnprocessableEntity, "ssh: connection refused")
		return nil
	}
	return b
}

func (s *service) ssh(c call) {
	b := s.reachable(c)
	if b == nil {
		return
	}
	// As with any ssh, the words are joined and parsed again inside the VM.
	cmd := providers.Command{Script: strings.Join(c.words[1:], " "), Timeout: requestLimit}
	ctx := context.WithoutCancel(c.r.Context())
	if c.r.Header.Get("Accept") != "application/x-ndjson" {
		sshRaw(ctx, c, b, cmd)
		return
	}
	stream := emulate.NewStream(c.w, "application/x-ndjson")
	defer stream.Close()
	var begun atomic.Bool
	frames := func(name string) io.Writer {
		return stream.Frames(func(chunk []byte) []byte {
			begun.Store(true)
			return line(map[string][]byte{name: chunk})
		})
	}
	cmd.Stdout, cmd.Stderr = frames("stdout"), frames("stderr")
	switch code, err := b.Run(ctx, cmd); {
	case err == nil:
		stream.Send(line(map[string]int{"exit_code": code}))
	case errors.Is(err, providers.ErrTimeout) && !begun.Load():
		c.fail(http.StatusGatewayTimeout, "command timed out")
	default:
		stream.Send(line(complaint{Error: "the command reported no exit status"}))
	}
}

// sshRaw mixes both streams, and leaves the exit code to a trailer.
func sshRaw(ctx context.Context, c call, b *box, cmd providers.Command) {
	var output bytes.Buffer
	cmd.Script, cmd.Stdout = "exec 2>&1\n"+cmd.Script, &output
	code, err := b.Run(ctx, cmd)
	if err != nil {
		c.fail(http.StatusGatewayTimeout, err.Error())
		return
	}
	c.w.Header().Set("Trailer", "X-Exe-Exit")
	_, _ = output.WriteTo(c.w)
	c.w.Header().Set("X-Exe-Exit", strconv.Itoa(code))
}
