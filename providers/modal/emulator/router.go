package emulator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

const (
	taskPrefix = "ta-"
	maxArgs    = 1 << 16
	maxPiece   = 1 << 20
)

type router struct {
	pb.UnimplementedTaskCommandRouterServer
	*service
}

// process outlives the calls that are about it, and keeps its output for them.
type process struct {
	stdout, stderr backlog
	exited         chan struct{}
	code           int
	err            error

	writing sync.Mutex
	stdin   *io.PipeWriter
	written uint64
}

func (r router) task(ctx context.Context, taskID string) (box, error) {
	b, ok := r.history.Get(strings.TrimPrefix(taskID, taskPrefix))
	switch {
	case !ok || header(ctx, "authorization") != "Bearer "+b.Data().jwt:
		return nil, status.Error(codes.Unauthenticated, "Invalid token")
	case !b.Running():
		return nil, status.Error(codes.NotFound, "Task has finished")
	}
	return b, nil
}

func (r router) process(ctx context.Context, req interface {
	GetTaskId() string
	GetExecId() string
},
) (*process, error) {
	if _, err := r.task(ctx, req.GetTaskId()); err != nil {
		return nil, err
	}
	if p, ok := r.processes.Get(req.GetTaskId() + req.GetExecId()); ok {
		return p, nil
	}
	return nil, status.Error(codes.NotFound, "No such exec")
}

func (r router) TaskExecStart(ctx context.Context, req *pb.TaskExecStartRequest) (*pb.TaskExecStartResponse, error) {
	b, err := r.task(ctx, req.GetTaskId())
	if err != nil {
		return nil, err
	}
	if len(strings.Join(req.GetCommandArgs(), "")) > maxArgs {
		return nil, status.Error(codes.InvalidArgument, "The arguments are too long")
	}
	r.starting.Lock()
	defer r.starting.Unlock()
	if _, repeated := r.processes.Get(req.GetTaskId() + req.GetExecId()); !repeated {
		input, stdin := io.Pipe()
		p := &process{exited: make(chan struct{}), stdin: stdin}
		r.processes.Put(req.GetTaskId()+req.GetExecId(), p)
		go p.run(context.WithoutCancel(ctx), b, req, input)
	}
	return &pb.TaskExecStartResponse{}, nil
}

func (p *process) run(ctx context.Context, b box, req *pb.TaskExecStartRequest, input *io.PipeReader) {
	defer close(p.exited)
	defer p.stdout.close()
	defer p.stderr.close()
	defer input.Close()
	layers := []map[string]string{req.GetEnv()}
	for _, source := range req.GetSecretSources() {
		layers = append(layers, source.GetEnv().GetContents())
	}
	script, args := execScript(req.GetWorkdir(), req.GetCommandArgs())
	env := emulate.Variables(append(layers, args)...)
	if pty := req.GetPtyInfo(); pty.GetEnabled() {
		size := providers.TerminalSize{Cols: int(pty.GetWinszCols()), Rows: int(pty.GetWinszRows())}
		p.code, p.err = b.Terminal(ctx, providers.Terminal{Script: script, Env: env, Input: input, Output: &p.stdout, Size: size})
		return
	}
	p.code, p.err = b.Run(ctx, providers.Command{
		Script: script, Env: env, Stdin: input, Stdout: &p.stdout, Stderr: &p.stderr,
		Timeout: time.Duration(req.GetTimeoutSecs()) * time.Second,
	})
	if errors.Is(p.err, providers.ErrTimeout) {
		p.code, p.err = 128+9, nil
	}
}

// execScript passes the arguments as variables, since quoting the longest ones
// would take them past the kernel's limit.
func execScript(dir string, argv []string) (script string, variables map[string]string) {
	variables = map[string]string{}
	for i, arg := range argv {
		name := fmt.Sprint("EMULATED_ARG", i)
		variables[name] = arg
		script += fmt.Sprintf(`set -- "$@" "$%[1]s"; unset %[1]s; `, name)
	}
	return script + emulate.Exec(dir) + ` "$@"`, variables
}

func (r router) TaskExecStdinWrite(ctx context.Context, req *pb.TaskExecStdinWriteRequest) (*pb.TaskExecStdinWriteResponse, error) {
	p, err := r.process(ctx, req)
	if err != nil {
		return nil, err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if req.GetOffset() > p.written {
		return nil, status.Error(codes.InvalidArgument, "The offset leaves a gap")
	}
	if fresh := req.GetData()[min(p.written-req.GetOffset(), uint64(len(req.GetData()))):]; len(fresh) > 0 {
		n, err := p.stdin.Write(fresh)
		if p.written += uint64(n); err != nil {
			return nil, status.Error(codes.FailedPrecondition, "The input is closed")
		}
	}
	if req.GetEof() {
		_ = p.stdin.Close()
	}
	return &pb.TaskExecStdinWriteResponse{}, nil
}

func (r router) TaskExecStdioRead(req *pb.TaskExecStdioReadRequest, stream grpc.ServerStreamingServer[pb.TaskExecStdioReadResponse]) error {
	p, err := r.process(stream.Context(), req)
	if err != nil {
		return err
	}
	output := &p.stdout
	if req.GetFileDescriptor() == pb.TaskExecStdioFileDescriptor_TASK_EXEC_STDIO_FILE_DESCRIPTOR_STDERR {
		output = &p.stderr
	}
	for offset := int(req.GetOffset()); ; {
		piece, err := output.from(stream.Context(), offset)
		if len(piece) == 0 {
			return err
		}
		if err := stream.Send(pb.TaskExecStdioReadResponse_builder{Data: piece}.Build()); err != nil {
			return err
		}
		offset += len(piece)
	}
}

func (r router) TaskExecWait(ctx context.Context, req *pb.TaskExecWaitRequest) (*pb.TaskExecWaitResponse, error) {
	p, err := r.process(ctx, req)
	if err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-p.exited:
	}
	if errors.Is(p.err, providers.ErrNotRunning) {
		// A sandbox that ends takes its router with it.
		return nil, status.Error(codes.Unavailable, p.err.Error())
	} else if p.err != nil {
		return nil, status.Error(codes.FailedPrecondition, p.err.Error())
	}
	return pb.TaskExecWaitResponse_builder{Code: new(int32(p.code))}.Build(), nil
}

func (r router) TaskSnapshotFilesystem(ctx context.Context, req *pb.TaskSnapshotFilesystemRequest) (*pb.TaskSnapshotFilesystemResponse, error) {
	b, err := r.task(ctx, req.GetTaskId())
	if err != nil {
		return nil, err
	}
	id := "im-" + model.HashText(req.GetSnapshotId())[:22]
	if !r.HasSnapshot(id) {
		err = b.SaveSnapshot(id)
	}
	return pb.TaskSnapshotFilesystemResponse_builder{ImageId: id}.Build(), err
}

// backlog is output that can be read, and read again, while it is written.
type backlog struct {
	mu     sync.Mutex
	data   []byte
	closed bool
	// changed is closed at the next write, if a reader is waiting.
	changed chan struct{}
}

func (b *backlog) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

func (b *backlog) Write(p []byte) (int, error) {
	b.update(func() { b.data = append(b.data, p...) })
	return len(p), nil
}

func (b *backlog) close() { b.update(func() { b.closed = true }) }

// from waits for output past an offset, and returns none at the end.
func (b *backlog) from(ctx context.Context, offset int) ([]byte, error) {
	for {
		b.mu.Lock()
		if b.changed == nil {
			b.changed = make(chan struct{})
		}
		rest, closed, changed := b.data[min(offset, len(b.data)):], b.closed, b.changed
		b.mu.Unlock()
		if len(rest) > 0 || closed {
			return rest[:min(len(rest), maxPiece)], nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
