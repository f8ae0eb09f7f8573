// Package emulator is Modal for tests: the control plane and the command router,
// as the gRPC services that Modal's Go SDK defines, on one listener.
package emulator

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/modal"
)

// Emulator introduces the emulator.
var Emulator = emulate.Emulator{Definition: modal.Definition, New: func(dir string) emulate.Vendor {
	s := &service{
		Fleet:   emulate.NewFleet[data](dir, "/root"),
		tokenID: "ak-" + model.RandomHex(22), secret: "as-" + model.RandomHex(22),
	}
	s.rpc = grpc.NewServer(grpc.UnaryInterceptor(s.authenticate))
	pb.RegisterModalClientServer(s.rpc, control{service: s})
	pb.RegisterTaskCommandRouterServer(s.rpc, router{service: s})
	return s
}}

type box = *emulate.Box[data]

type data struct {
	request *pb.SandboxCreateV2Request
	// jwt opens the sandbox's command router, and connectSecret its ports.
	jwt, connectSecret string
}

type service struct {
	*emulate.Fleet[data]
	tokenID, secret string
	rpc             *grpc.Server

	creating, starting sync.Mutex
	apps               providers.Memo[string]
	// history also holds the sandboxes that have ended.
	history   providers.Memo[box]
	byRequest providers.Memo[box]
	processes providers.Memo[*process]
}

func (s *service) Account(baseURL string) emulate.Account {
	return emulate.Account{
		Provider: "modal", Key: model.Secret(s.secret),
		Fields: emulate.Fields(map[string]string{"tokenId": s.tokenID}),
		Env:    map[string]string{"MODAL_SERVER_URL": baseURL},
	}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if emulate.Label(r) != "" {
		s.servePort(w, r)
		return
	}
	s.rpc.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, r)))
}

type requestKey struct{}

// request is the HTTP request under a call, from which addresses are made.
func request(ctx context.Context) *http.Request { return ctx.Value(requestKey{}).(*http.Request) }

func header(ctx context.Context, name string) string {
	return cmp.Or(metadata.ValueFromIncomingContext(ctx, name)...)
}

// authenticate checks the account's token. The router checks its own.
func (s *service) authenticate(ctx context.Context, req any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	_, isControl := info.Server.(control)
	if isControl && (header(ctx, "x-modal-token-id") != s.tokenID || header(ctx, "x-modal-token-secret") != s.secret) {
		return nil, status.Error(codes.Unauthenticated, "Token validation failed")
	}
	return next(ctx, req)
}

// newJWT has the form that the SDK reads, and a signature that is only random.
func newJWT() string {
	claims := fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(24*time.Hour).Unix())
	return "e30." + base64.RawURLEncoding.EncodeToString(claims) + "." + model.RandomHex(32)
}

// servePort answers at PORT-ID, a tunnel, and at connect-ID, where a token names the port.
func (s *service) servePort(w http.ResponseWriter, r *http.Request) {
	portText, id, _ := strings.Cut(emulate.Label(r), "-")
	b := s.Find(id)
	if b == nil {
		http.NotFound(w, r)
		return
	}
	port, _ := strconv.Atoi(portText)
	open := slices.ContainsFunc(openPorts(b), func(spec *pb.PortSpec) bool { return int(spec.GetPort()) == port })
	if portText == "connect" {
		portText, open = strings.CutPrefix(emulate.Bearer(r), b.Data().connectSecret)
		port, _ = strconv.Atoi(portText)
	}
	if !open {
		http.Error(w, "this port needs a connect token", http.StatusUnauthorized)
		return
	}
	b.Proxy(w, r, port)
}

func openPorts(b box) []*pb.PortSpec {
	return b.Data().request.GetDefinition().GetOpenPorts().GetPorts()
}
