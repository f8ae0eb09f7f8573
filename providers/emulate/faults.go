package emulate

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"sandbar/providers"
)

// Effect is a fault: it serves a request in the vendor's place.
type Effect func(w http.ResponseWriter, r *http.Request, vendor http.Handler)

// Match picks the requests that a fault applies to. Nil picks all.
type Match func(r *http.Request) bool

// Always is the count with which Inject keeps a fault until it is removed.
const Always = -1

// Path matches requests whose path contains text.
func Path(text string) Match {
	return func(r *http.Request) bool { return strings.Contains(r.URL.Path, text) }
}

// Inject applies an effect to the next matching requests, that many times.
func (s *Server) Inject(match Match, times int, effect Effect) (remove func()) {
	added := &fault{match: match, times: times, effect: effect}
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.faults.active = append(s.faults.active, added)
	return func() {
		s.faults.mu.Lock()
		defer s.faults.mu.Unlock()
		s.faults.active = slices.DeleteFunc(s.faults.active, func(f *fault) bool { return f == added })
	}
}

type fault struct {
	match  Match
	times  int
	effect Effect
}

type faultList struct {
	mu     sync.Mutex
	active []*fault
}

func (l *faultList) take(r *http.Request) Effect {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.active {
		if f.times != 0 && (f.match == nil || f.match(r)) {
			f.times--
			return f.effect
		}
	}
	return nil
}

// Status answers as a proxy in front of the vendor might: with a page that is
// not the vendor's, and that quotes the request's headers, credentials included.
func Status(status int) Effect {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "<h1>"+http.StatusText(status)+"</h1>\n")
		_ = r.Header.Write(w)
	}
}

// Answer replies with exactly this status and body.
func Answer(status int, body string) Effect {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// RateLimit answers 429 with Retry-After, in whole seconds.
func RateLimit(wait time.Duration) Effect {
	return func(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
		w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
		Status(http.StatusTooManyRequests)(w, r, vendor)
	}
}

// Hang never answers, and does no work.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	// The server notices a client's departure only once the body has been read.
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
	panic(http.ErrAbortHandler)
}

// Drop closes the connection, and does no work.
func Drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Malformed answers 200 with broken JSON, and does no work.
func Malformed(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"id":["<html>`)
}

// Delay serves the request late.
func Delay(d time.Duration) Effect {
	return func(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
		if providers.Sleep(r.Context(), d) == nil {
			vendor.ServeHTTP(w, r)
		}
	}
}

// Duplicate delivers the request twice, and answers with the second reply.
func Duplicate(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
	body, _ := io.ReadAll(r.Body)
	for _, target := range []http.ResponseWriter{httptest.NewRecorder(), w} {
		again := r.Clone(r.Context())
		again.Body = io.NopCloser(bytes.NewReader(body))
		vendor.ServeHTTP(target, again)
	}
}

// LoseReply lets the work finish, and then closes the connection without a reply.
func LoseReply(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
	LoseReplyIf(func() bool { return true })(w, r, vendor)
}

// LoseReplyIf is LoseReply if lose, asked once as the reply begins, says so.
func LoseReplyIf(lose func() bool) Effect {
	return func(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
		lost := sync.OnceValue(lose)
		vendor.ServeHTTP(intercept(w, func(status int) {
			if !lost() {
				w.WriteHeader(status)
			}
		}, func(p []byte) (int, error) {
			if lost() {
				return len(p), nil
			}
			return w.Write(p)
		}, lost), r)
		if lost() {
			panic(http.ErrAbortHandler)
		}
	}
}

// Cut closes the connection once the reply's body exceeds that many bytes. The
// vendor sees a client that went away.
func Cut(after int) Effect {
	return func(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
		ctx, disconnect := context.WithCancel(r.Context())
		defer disconnect()
		left := after
		vendor.ServeHTTP(intercept(w, w.WriteHeader, func(p []byte) (int, error) {
			if len(p) <= left {
				left -= len(p)
				return w.Write(p)
			}
			n, _ := w.Write(p[:max(left, 0)])
			_ = http.NewResponseController(w).Flush()
			left = -1
			disconnect()
			return n, io.ErrClosedPipe
		}, nil), r.WithContext(ctx))
		if left < 0 {
			panic(http.ErrAbortHandler)
		}
	}
}
