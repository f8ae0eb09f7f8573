package emulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"sandbar/model"
	"sandbar/providers/emulate"
)

const (
	maxTimeoutSecs = 24 * 60 * 60
	// registryImage stands for every image that is built and is not a snapshot.
	registryImage = "im-registry"
	pageSize      = 2
)

type control struct {
	pb.UnimplementedModalClientServer
	*service
}

func (control) AuthTokenGet(context.Context, *pb.AuthTokenGetRequest) (*pb.AuthTokenGetResponse, error) {
	return pb.AuthTokenGetResponse_builder{Token: newJWT()}.Build(), nil
}

func (c control) AppGetOrCreate(_ context.Context, req *pb.AppGetOrCreateRequest) (*pb.AppGetOrCreateResponse, error) {
	name := req.GetEnvironmentName() + "/" + req.GetAppName()
	if req.GetObjectCreationType() == pb.ObjectCreationType_OBJECT_CREATION_TYPE_CREATE_IF_MISSING {
		c.apps.Put(name, "ap-"+model.HashText(name)[:22])
	}
	if id, ok := c.apps.Get(name); ok {
		return pb.AppGetOrCreateResponse_builder{AppId: id}.Build(), nil
	}
	return nil, status.Errorf(codes.NotFound, "App %q not found", req.GetAppName())
}

func (control) EnvironmentGetOrCreate(context.Context, *pb.EnvironmentGetOrCreateRequest) (*pb.EnvironmentGetOrCreateResponse, error) {
	settings := pb.EnvironmentSettings_builder{ImageBuilderVersion: "2025.06"}.Build()
	return pb.EnvironmentGetOrCreateResponse_builder{
		EnvironmentId: "en-main", Metadata: pb.EnvironmentMetadata_builder{Name: "main", Settings: settings}.Build(),
	}.Build(), nil
}

func (control) ImageGetOrCreate(_ context.Context, req *pb.ImageGetOrCreateRequest) (*pb.ImageGetOrCreateResponse, error) {
	result := pb.GenericResult_builder{Status: pb.GenericResult_GENERIC_STATUS_SUCCESS}
	if commands := req.GetImage().GetDockerfileCommands(); len(commands) == 0 || len(strings.Fields(commands[0])) != 2 {
		result = pb.GenericResult_builder{Status: pb.GenericResult_GENERIC_STATUS_FAILURE, Exception: "invalid image reference"}
	}
	return pb.ImageGetOrCreateResponse_builder{ImageId: registryImage, Result: result.Build()}.Build(), nil
}

func (c control) ImageFromId(_ context.Context, req *pb.ImageFromIdRequest) (*pb.ImageFromIdResponse, error) { //nolint:revive // The name is the RPC's.
	if !c.HasSnapshot(req.GetImageId()) {
		return nil, status.Error(codes.NotFound, "Image not found")
	}
	return pb.ImageFromIdResponse_builder{ImageId: req.GetImageId()}.Build(), nil
}

func (c control) ImageDelete(_ context.Context, req *pb.ImageDeleteRequest) (*emptypb.Empty, error) {
	err := c.DeleteSnapshot(req.GetImageId())
	if errors.Is(err, emulate.ErrNoSnapshot) {
		err = status.Error(codes.NotFound, "Image not found")
	}
	return &emptypb.Empty{}, err
}

func (c control) SandboxCreateV2(ctx context.Context, req *pb.SandboxCreateV2Request) (*pb.SandboxCreateV2Response, error) {
	c.creating.Lock()
	defer c.creating.Unlock()
	key := header(ctx, "x-idempotency-key")
	b, repeated := c.byRequest.Get(key)
	if !repeated || key == "" {
		var err error
		if b, err = c.start(req); err != nil {
			return nil, err
		}
		c.byRequest.Put(key, b)
	}
	return pb.SandboxCreateV2Response_builder{
		SandboxId: b.ID, TaskId: taskPrefix + b.ID, Tunnels: tunnels(ctx, b),
		CommandRouterAccess: pb.CommandRouterAccess_builder{Jwt: b.Data().jwt, Url: routerURL(ctx)}.Build(),
	}.Build(), nil
}

func (c control) start(req *pb.SandboxCreateV2Request) (box, error) {
	definition := req.GetDefinition()
	if definition.GetTimeoutSecs() > maxTimeoutSecs {
		return nil, status.Errorf(codes.InvalidArgument, "The timeout may be at most %d seconds", maxTimeoutSecs)
	}
	twin := c.FindFunc(func(b box) bool {
		earlier := b.Data().request
		return earlier.GetAppId() == req.GetAppId() && earlier.GetDefinition().GetName() == definition.GetName()
	})
	if twin != nil && definition.GetName() != "" {
		return nil, status.Error(codes.AlreadyExists, "A sandbox with that name exists")
	}
	snapshot := strings.TrimPrefix(definition.GetImageId(), registryImage)
	b, err := c.Create("sb-"+model.RandomHex(26), snapshot, data{req, newJWT(), model.RandomHex(32)})
	if errors.Is(err, emulate.ErrNoSnapshot) {
		return nil, status.Error(codes.NotFound, "Image not found")
	} else if err != nil {
		return nil, err
	}
	b.SetDeadline(b.CreatedAt.Add(time.Duration(definition.GetTimeoutSecs())*time.Second), nil)
	c.history.Put(b.ID, b)
	return b, nil
}

// routerURL must say https, though the SDK speaks plainly to this machine.
func routerURL(ctx context.Context) string { return "https://" + request(ctx).Host }

func tunnels(ctx context.Context, b box) (all []*pb.TunnelData) {
	domain, portText, _ := net.SplitHostPort(emulate.Domain(request(ctx)))
	port, _ := strconv.Atoi(portText)
	for _, spec := range openPorts(b) {
		all = append(all, pb.TunnelData_builder{
			Host: fmt.Sprintf("%d-%s.%s", spec.GetPort(), b.ID, domain), Port: uint32(port), ContainerPort: spec.GetPort(),
		}.Build())
	}
	return all
}

type aboutSandbox interface{ GetSandboxId() string }

func (s *service) known(req aboutSandbox) (box, error) {
	if b, ok := s.history.Get(req.GetSandboxId()); ok {
		return b, nil
	}
	return nil, status.Error(codes.NotFound, "Sandbox not found")
}

func (s *service) live(req aboutSandbox) (box, error) {
	b, err := s.known(req)
	if err == nil && !b.Running() {
		err = status.Error(codes.FailedPrecondition, "Sandbox has already finished")
	}
	return b, err
}

// result is nil while the sandbox runs.
func result(b box) *pb.GenericResult {
	if b.Running() {
		return nil
	}
	return pb.GenericResult_builder{Status: pb.GenericResult_GENERIC_STATUS_TERMINATED}.Build()
}

func (c control) SandboxWaitV2(_ context.Context, req *pb.SandboxWaitRequest) (*pb.SandboxWaitResponse, error) {
	b, err := c.known(req)
	if err != nil {
		return nil, err
	}
	return pb.SandboxWaitResponse_builder{Result: result(b)}.Build(), nil
}

func (c control) SandboxTerminateV2(_ context.Context, req *pb.SandboxTerminateRequest) (*pb.SandboxTerminateResponse, error) {
	b, err := c.known(req)
	if err != nil {
		return nil, err
	}
	return &pb.SandboxTerminateResponse{}, b.Destroy()
}

func (c control) SandboxTagsGetV2(_ context.Context, req *pb.SandboxTagsGetRequest) (*pb.SandboxTagsGetResponse, error) {
	b, err := c.known(req)
	if err != nil {
		return nil, err
	}
	return pb.SandboxTagsGetResponse_builder{Tags: b.Data().request.GetTags()}.Build(), nil
}

func (c control) SandboxGetTaskIdV2(_ context.Context, req *pb.SandboxGetTaskIdRequest) (*pb.SandboxGetTaskIdResponse, error) { //nolint:revive // The name is the RPC's.
	b, err := c.known(req)
	if err != nil {
		return nil, err
	}
	return pb.SandboxGetTaskIdResponse_builder{TaskId: new(taskPrefix + b.ID), TaskResult: result(b)}.Build(), nil
}

func (c control) SandboxGetCommandRouterAccess(ctx context.Context, req *pb.SandboxGetCommandRouterAccessRequest) (*pb.SandboxGetCommandRouterAccessResponse, error) {
	b, err := c.live(req)
	if err != nil {
		return nil, err
	}
	return pb.SandboxGetCommandRouterAccessResponse_builder{Jwt: b.Data().jwt, Url: routerURL(ctx)}.Build(), nil
}

func (c control) SandboxGetTunnelsV2(ctx context.Context, req *pb.SandboxGetTunnelsRequest) (*pb.SandboxGetTunnelsResponse, error) {
	b, err := c.live(req)
	if err != nil {
		return nil, err
	}
	return pb.SandboxGetTunnelsResponse_builder{Tunnels: tunnels(ctx, b)}.Build(), nil
}

func (c control) SandboxCreateConnectTokenV2(ctx context.Context, req *pb.SandboxCreateConnectTokenRequest) (*pb.SandboxCreateConnectTokenResponse, error) {
	b, err := c.live(req)
	if err != nil {
		return nil, err
	}
	return pb.SandboxCreateConnectTokenResponse_builder{
		Url: emulate.Subdomain(request(ctx), "connect-"+b.ID), Token: fmt.Sprint(b.Data().connectSecret, req.GetPort()),
	}.Build(), nil
}

func (c control) SandboxListV2(_ context.Context, req *pb.SandboxListRequest) (*pb.SandboxListResponse, error) {
	var page []*pb.SandboxInfo
	for _, b := range slices.Backward(c.All()) {
		made, createdAt := b.Data().request, float64(b.CreatedAt.UnixMicro())/1e6
		inPage := len(page) < pageSize && (req.GetBeforeTimestamp() == 0 || createdAt < req.GetBeforeTimestamp())
		if !inPage || !b.Running() || made.GetAppId() != req.GetAppId() || !hasTags(made.GetTags(), req.GetTags()) {
			continue
		}
		size := made.GetDefinition().GetResources()
		page = append(page, pb.SandboxInfo_builder{
			Id: b.ID, CreatedAt: createdAt, AppId: made.GetAppId(), Tags: made.GetTags(),
			Name: made.GetDefinition().GetName(), TimeoutSecs: made.GetDefinition().GetTimeoutSecs(),
			ResourceInfo: pb.ResourceInfo_builder{
				MilliCpu: pb.ResourceInfo_ResourceValue_builder{Value: cmp.Or(size.GetMilliCpu(), 125)}.Build(),
				MemoryMb: pb.ResourceInfo_ResourceValue_builder{Value: cmp.Or(size.GetMemoryMb(), 128)}.Build(),
			}.Build(),
		}.Build())
	}
	return pb.SandboxListResponse_builder{Sandboxes: page}.Build(), nil
}

func hasTags(tags, wanted []*pb.SandboxTag) bool {
	for _, want := range wanted {
		if !slices.ContainsFunc(tags, func(tag *pb.SandboxTag) bool {
			return tag.GetTagName() == want.GetTagName() && tag.GetTagValue() == want.GetTagValue()
		}) {
			return false
		}
	}
	return true
}
