package emulate

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Origin returns the emulator's address as the client knows it.
func Origin(r *http.Request) string {
	if Label(r) != "" {
		return "http://127.0.0.1:" + port(r)
	}
	return "http://" + r.Host
}

// Domain returns the suffix, port included, of hosts that reach the emulator.
func Domain(r *http.Request) string { return "localhost:" + port(r) }

// Subdomain returns the origin of a host of its own, such as a preview's.
func Subdomain(r *http.Request, label string) string { return "http://" + label + "." + Domain(r) }

// Label returns the label of a request to a Subdomain, or "" for any other.
func Label(r *http.Request) string {
	if label, ok := strings.CutSuffix(r.Host, "."+Domain(r)); ok {
		return label
	}
	return ""
}

func port(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host)
	return cmp.Or(port, "80")
}

// Bearer returns the token of an Authorization header.
func Bearer(r *http.Request) string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	return ""
}

// ReadJSON decodes a request's body. An empty body is the zero value.
func ReadJSON[T any](r *http.Request) (value T, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return value, err
	}
	return value, json.Unmarshal(body, &value)
}

// JSON encodes a value. Invalid UTF-8 is damaged, as it is by a real service.
func JSON[T any](value T) []byte {
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return data
}

// WriteJSON sends a whole reply.
func WriteJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(JSON(value))
}

// testPage is tiny so that three real sandboxes are enough to test paging.
const testPage = 2

// Page cuts one page from a list, in tests a short one. The cursor is empty
// for the first page, and next is empty on the last.
func Page[T any](items []T, cursor string, limit int) (page []T, next string) {
	start, _ := strconv.Atoi(cursor)
	start = min(max(start, 0), len(items))
	if testing.Testing() {
		limit = min(limit, testPage)
	}
	if end := start + max(limit, 1); end < len(items) {
		return items[start:end], strconv.Itoa(end)
	}
	return items[start:], ""
}

// WriterFunc is a function as an io.Writer.
type WriterFunc func(p []byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }

// Stream is a reply that is sent piece by piece, from any goroutine.
type Stream struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

// NewStream starts a 200 reply. Close it before the handler returns.
func NewStream(w http.ResponseWriter, contentType string) *Stream {
	w.Header().Set("Content-Type", contentType)
	return &Stream{w: w}
}

// Send delivers a piece at once, or drops it if the client has gone.
func (s *Stream) Send(piece []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w != nil {
		_, _ = s.w.Write(piece)
		_ = http.NewResponseController(s.w).Flush()
	}
}

// Frames returns a writer that sends each write as the piece that frame makes of it.
func (s *Stream) Frames(frame func(chunk []byte) []byte) io.Writer {
	return WriterFunc(func(p []byte) (int, error) {
		s.Send(frame(p))
		return len(p), nil
	})
}

// Close drops whatever is sent later, so that a command can outlive its request.
func (s *Stream) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
}
