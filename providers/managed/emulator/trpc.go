package emulator

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"sandbar/providers"
	"sandbar/providers/emulate"
)

// errorCode is one of tRPC's, with its HTTP status and its JSON-RPC number.
type errorCode struct {
	name           string
	status, number int
}

var (
	badRequest         = errorCode{"BAD_REQUEST", 400, -32600}
	unauthorized       = errorCode{"UNAUTHORIZED", 401, -32001}
	forbidden          = errorCode{"FORBIDDEN", 403, -32003}
	notFound           = errorCode{"NOT_FOUND", 404, -32004}
	wrongMethod        = errorCode{"METHOD_NOT_SUPPORTED", 405, -32005}
	timedOut           = errorCode{"TIMEOUT", 408, -32008}
	conflict           = errorCode{"CONFLICT", 409, -32009}
	preconditionFailed = errorCode{"PRECONDITION_FAILED", 412, -32012}
	tooLarge           = errorCode{"PAYLOAD_TOO_LARGE", 413, -32013}
	wrongMediaType     = errorCode{"UNSUPPORTED_MEDIA_TYPE", 415, -32015}
	badGateway         = errorCode{"BAD_GATEWAY", 502, -32603}
)

type rpcError struct {
	errorCode
	message string
}

func (e *rpcError) Error() string { return e.message }

func (c errorCode) errorf(format string, args ...any) error {
	return &rpcError{c, fmt.Sprintf(format, args...)}
}

// invalid reports bad input as the server's validator does: a JSON list, as text.
func invalid(field, message string) error {
	type issue struct {
		Path    []string `json:"path"`
		Message string   `json:"message"`
	}
	return badRequest.errorf("%s", emulate.JSON([]issue{{[]string{field}, message}}))
}

func within(field string, n, least, most int) error {
	if n < least || n > most {
		return invalid(field, fmt.Sprintf("expected %d to %d", least, most))
	}
	return nil
}

// length checks an optional string, in JavaScript's units.
func length(field string, text *string, most int) error {
	if text == nil {
		return nil
	}
	return within(field, len(utf16.Encode([]rune(*text))), 1, most)
}

type noInput struct{}

type procedure struct {
	method string
	call   func(r *http.Request, input jsontext.Value) (jsontext.Value, error)
}

func define[Input, Output any](method string, handle func(*http.Request, Input) (Output, error)) procedure {
	return procedure{method, func(r *http.Request, raw jsontext.Value) (jsontext.Value, error) {
		var input Input
		if len(raw) > 0 {
			var fields map[string]jsontext.Value
			if err := errors.Join(json.Unmarshal(raw, &fields), json.Unmarshal(raw, &input)); err != nil || fields == nil {
				return nil, invalid("input", "expected an object of the documented fields")
			}
			for name, value := range fields {
				if value.Kind() == 'n' {
					return nil, invalid(name, "received null")
				}
			}
		}
		output, err := handle(r, input)
		return emulate.JSON(output), err
	}}
}

func (s *Service) procedures() map[string]procedure {
	const query, mutation = http.MethodGet, http.MethodPost
	return map[string]procedure{
		"agent.me":                   define(query, s.me),
		"sandbox.providers":          define(query, s.offered),
		"sandbox.create":             define(mutation, s.create),
		"sandbox.list":               define(query, s.list),
		"sandbox.get":                define(query, s.get),
		"sandbox.terminate":          define(mutation, s.terminate),
		"sandbox.run":                define(mutation, s.run),
		"sandbox.writeFile":          define(mutation, s.writeFile),
		"sandbox.readFile":           define(mutation, s.readFile),
		"sandbox.preview":            define(mutation, s.preview),
		"sandbox.saveSnapshot":       define(mutation, s.saveSnapshot),
		"sandbox.snapshots":          define(query, s.listSnapshots),
		"sandbox.deleteSnapshot":     define(mutation, s.deleteSnapshot),
		"workspace.pauseWorkspace":   define(mutation, s.pause),
		"workspace.restartWorkspace": define(mutation, s.restart),
	}
}

func (s *Service) serveRPC(w http.ResponseWriter, r *http.Request, paths string) {
	input := []byte(r.URL.Query().Get("input"))
	if r.Method == http.MethodPost {
		input, _ = io.ReadAll(r.Body)
	}
	if r.URL.Query().Get("batch") != "1" {
		status, reply := s.answer(r, paths, input)
		emulate.WriteJSON(w, status, reply)
		return
	}
	var inputs map[string]jsontext.Value
	_ = json.Unmarshal(input, &inputs)
	var replies []envelope
	overall := 0
	for i, path := range strings.Split(paths, ",") {
		status, reply := s.answer(r, path, inputs[strconv.Itoa(i)])
		if replies = append(replies, reply); cmp.Or(overall, status) != status {
			status = http.StatusMultiStatus
		}
		overall = status
	}
	emulate.WriteJSON(w, overall, replies)
}

type envelope struct {
	Result struct {
		Data jsontext.Value `json:"data"`
	} `json:"result,omitzero"`
	Error struct {
		Message string `json:"message"`
		Code    int    `json:"code"`
		Data    struct {
			Code       string `json:"code"`
			HTTPStatus int    `json:"httpStatus"`
			Path       string `json:"path"`
		} `json:"data"`
	} `json:"error,omitzero"`
}

func (s *Service) answer(r *http.Request, path string, input jsontext.Value) (status int, reply envelope) {
	output, err := s.dispatch(r, path, input)
	if err == nil {
		reply.Result.Data = output
		return http.StatusOK, reply
	}
	code := badGateway
	if known, ok := errors.AsType[*rpcError](err); ok {
		code = known.errorCode
	} else if errors.Is(err, providers.ErrNoFile) || errors.Is(err, providers.ErrNotRunning) {
		code = notFound
	} else if errors.Is(err, providers.ErrTimeout) {
		code = timedOut
	}
	reply.Error.Message, reply.Error.Code = err.Error(), code.number
	reply.Error.Data.Code, reply.Error.Data.HTTPStatus, reply.Error.Data.Path = code.name, code.status, path
	return code.status, reply
}

func (s *Service) dispatch(r *http.Request, path string, input jsontext.Value) (jsontext.Value, error) {
	s.mu.Lock()
	signedIn := slices.Contains(s.tokens, emulate.Bearer(r))
	s.mu.Unlock()
	found, ok := s.procedures()[path]
	switch {
	case r.Method == http.MethodPost && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		return nil, wrongMediaType.errorf("Unsupported content-type")
	case !ok:
		return nil, notFound.errorf("No procedure found on path %q", path)
	case r.Method != found.method:
		return nil, wrongMethod.errorf("Unsupported %s-request at path %q", r.Method, path)
	case !signedIn:
		return nil, unauthorized.errorf("Invalid or expired API token")
	}
	return found.call(r, input)
}
