package modal

import (
	"context"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"sandbar/providers"
)

// headStart saves a process's first command two round trips. The sandbox's tags, its
// task and the way to it are three lookups, which the SDK would make one by one.
// The last two are sent beside the first, and the SDK is handed their replies.
type headStart struct {
	begin func(conn *grpc.ClientConn)
	// replies holds, by method, a channel that gives the reply once.
	replies providers.Memo[chan proto.Message]
}

type headStartKey struct{}

func withHeadStart(ctx context.Context, id string) context.Context {
	h := &headStart{}
	ask := func(conn *grpc.ClientConn, method string, req, reply proto.Message) {
		answered := make(chan proto.Message, 1)
		h.replies.Put(method, answered)
		go func() {
			defer close(answered)
			if conn.Invoke(ctx, method, req, reply) == nil {
				answered <- reply
			}
		}()
	}
	h.begin = func(conn *grpc.ClientConn) {
		ask(conn, pb.ModalClient_SandboxGetTaskIdV2_FullMethodName,
			pb.SandboxGetTaskIdRequest_builder{SandboxId: id}.Build(), &pb.SandboxGetTaskIdResponse{})
		ask(conn, pb.ModalClient_SandboxGetCommandRouterAccess_FullMethodName,
			pb.SandboxGetCommandRouterAccessRequest_builder{SandboxId: &id}.Build(), &pb.SandboxGetCommandRouterAccessResponse{})
	}
	return context.WithValue(ctx, headStartKey{}, h)
}

// answeredEarly reports that reply has been filled. A lookup that failed is left for
// the SDK to make again.
func answeredEarly(ctx context.Context, conn *grpc.ClientConn, method string, reply proto.Message) bool {
	h, ok := ctx.Value(headStartKey{}).(*headStart)
	if !ok {
		return false
	}
	if method == pb.ModalClient_SandboxTagsGetV2_FullMethodName {
		h.begin(conn)
	}
	if answered, asked := h.replies.Get(method); asked {
		if early := <-answered; early != nil {
			proto.Merge(reply, early)
			return true
		}
	}
	return false
}
