package modal

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/grpclog"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// gRPC prints to standard error, over the panel, and may be told not to only
// before its first use.
func init() { grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard)) }

func (a *adapter) connect() (*sdk.Client, error) {
	params := &sdk.ClientParams{
		TokenID:     a.options.TokenID,
		TokenSecret: a.secret.Reveal(),
		Environment: a.options.Environment,
		Logger:      slog.New(slog.DiscardHandler),
		// Waiting out a rate limit is left to providers.Client.
		MaxThrottleWait:       new(time.Duration),
		GRPCUnaryInterceptors: []grpc.UnaryClientInterceptor{a.intercept},
	}
	// A config of our own keeps ~/.modal.toml from sending the account's key
	// elsewhere. Its type is not exported, so it can only be filled by decoding.
	type profile struct {
		ServerURL string
		Active    bool
	}
	config, err := json.Marshal(map[string]profile{cmp.Or(os.Getenv("MODAL_PROFILE"), "sandbar"): {a.server.String(), true}})
	if err == nil {
		err = json.Unmarshal(config, &params.Config)
	}
	if err != nil {
		return nil, err
	}
	// A sandbox made on the older backend might be missing from later lists, and
	// the SDK lets this variable overrule any config.
	if err := os.Unsetenv("MODAL_SANDBOX_V2"); err != nil {
		return nil, err
	}
	return sdk.NewClientWithOptions(params)
}

// listedKey holds, in a context, a function that is given each page of a list.
type listedKey struct{}

// intercept keeps the key from any server but the account's, whatever the SDK has
// read from the environment. It classifies failures before the SDK can repeat them,
// and passes on the details of listed sandboxes, which the SDK discards.
func (a *adapter) intercept(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if conn.Target() != a.server.Host {
		return providers.Errorf(providers.ErrRefused, "%s must be just a scheme, a host and a port, such as %s", serverVariable, defaultServer)
	}
	if message, ok := reply.(proto.Message); ok && answeredEarly(ctx, conn, method, message) {
		return nil
	}
	if err := invoke(ctx, method, req, reply, conn, options...); err != nil {
		if proxyStatus(err.Error()) == "429" {
			// gRPC does not pass on Retry-After.
			return &providers.Error{Kind: providers.ErrRateLimited, Message: "HTTP 429 from Modal", RetryAfter: time.Second}
		}
		return a.classify(ctx, err)
	}
	page, isPage := reply.(*pb.SandboxListResponse)
	if listed, ok := ctx.Value(listedKey{}).(func([]*pb.SandboxInfo)); ok && isPage {
		listed(page.GetSandboxes())
	}
	return nil
}

// errMissing is Modal's NotFound, of an app, an image, a sandbox or a command.
var errMissing = providers.Errorf(providers.ErrRefused, "not found")

// classify reads both the SDK's errors and the gRPC statuses that it lets through.
func (a *adapter) classify(ctx context.Context, err error, hidden ...model.Variable) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure, ok := errors.AsType[*providers.Error](err); ok {
		return failure
	}
	failure := &providers.Error{Kind: providers.ErrUnavailable, Message: err.Error()}
	switch {
	case is[sdk.NotFoundError](err):
		failure.Kind = errMissing
	case is[sdk.ResourceExhaustedError](err):
		failure.Kind = providers.ErrQuota
	case is[sdk.InvalidError](err), is[sdk.AlreadyExistsError](err), is[sdk.ConflictError](err), is[sdk.RemoteError](err):
		failure.Kind = providers.ErrRefused
	}
	if rpc, ok := errors.AsType[rpcError](err); ok {
		classifyStatus(rpc.GRPCStatus(), failure)
	}
	failure.Message = wire.API{Secrets: []model.Secret{a.secret}}.Hiding(hidden).Scrub(failure.Message)
	return failure
}

type rpcError interface {
	error
	GRPCStatus() *status.Status
}

func is[T error](err error) bool {
	_, ok := errors.AsType[T](err)
	return ok
}

// proxyStatus returns the HTTP status of a reply that was not gRPC, or else "".
func proxyStatus(message string) string {
	_, reply, _ := strings.Cut(message, "unexpected HTTP status code received from server: ")
	code, _, _ := strings.Cut(reply, " ")
	return code
}

func classifyStatus(s *status.Status, failure *providers.Error) {
	failure.Message = s.Message()
	// gRPC quotes a proxy's page, which may in turn quote the request's tokens.
	if code := proxyStatus(s.Message()); code != "" && code != "200" {
		failure.Message = "HTTP " + code + " from Modal"
	} else if strings.Contains(s.Message(), "unexpected content-type") {
		failure.Message = "the reply is malformed"
	}
	switch s.Code() {
	case codes.Unauthenticated, codes.PermissionDenied:
		failure.Kind = providers.ErrAuth
	case codes.NotFound:
		failure.Kind = errMissing
	case codes.ResourceExhausted:
		failure.Kind = providers.ErrQuota
	case codes.InvalidArgument, codes.AlreadyExists, codes.FailedPrecondition, codes.OutOfRange, codes.Unimplemented:
		failure.Kind = providers.ErrRefused
	}
	for _, detail := range s.Details() {
		if policy, ok := detail.(*pb.RPCRetryPolicy); ok {
			failure.Kind = providers.ErrRateLimited
			failure.RetryAfter = time.Duration(float64(policy.GetRetryAfterSecs()) * float64(time.Second))
		}
	}
}
