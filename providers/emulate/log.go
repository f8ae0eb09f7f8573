package emulate

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/felixge/httpsnoop"
)

// MaxRecordedBody is how much of each body a recording keeps.
const MaxRecordedBody = 1 << 20

// Exchange is one recorded request, and as much of its reply as has been sent.
type Exchange struct {
	Method, Host string
	URL          *url.URL
	Header       http.Header
	Body         []byte
	Status       int
	ReplyHeader  http.Header
	Reply        []byte
}

// Count returns the number of requests so far.
func (s *Server) Count() int {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.count
}

// Record starts keeping requests for Recorded, and drops those kept so far.
func (s *Server) Record() {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.log.recording, s.log.kept = true, nil
}

// Recorded returns the requests since Record, in order of arrival.
func (s *Server) Recorded() []Exchange {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	exchanges := make([]Exchange, len(s.log.kept))
	for i, exchange := range s.log.kept {
		exchanges[i] = *exchange
		exchanges[i].Body, exchanges[i].Reply = slices.Clip(exchange.Body), slices.Clip(exchange.Reply)
	}
	return exchanges
}

type requestLog struct {
	mu        sync.Mutex
	count     int
	recording bool
	kept      []*Exchange
}

// begin counts a request, and returns its exchange if it is to be kept.
func (l *requestLog) begin(r *http.Request) *Exchange {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	if !l.recording {
		return nil
	}
	exchange := &Exchange{Method: r.Method, Host: r.Host, URL: new(*r.URL), Header: r.Header.Clone()}
	l.kept = append(l.kept, exchange)
	return exchange
}

func (l *requestLog) add(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
	exchange := l.begin(r)
	if exchange == nil {
		return w
	}
	body := io.TeeReader(r.Body, l.keeper(&exchange.Body))
	// What has a known length is read now, since a vendor may refuse it unread.
	ahead, _ := io.ReadAll(io.LimitReader(body, min(r.ContentLength, MaxRecordedBody)))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(ahead), body), r.Body}
	noteStatus := func(status int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if exchange.Status == 0 {
			exchange.Status, exchange.ReplyHeader = status, w.Header().Clone()
		}
	}
	return intercept(w, func(status int) {
		noteStatus(status)
		w.WriteHeader(status)
	}, func(p []byte) (int, error) {
		noteStatus(http.StatusOK)
		_, _ = l.keeper(&exchange.Reply)(p)
		return w.Write(p)
	}, nil)
}

func (l *requestLog) keeper(body *[]byte) WriterFunc {
	return func(p []byte) (int, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		*body = append(*body, p[:min(len(p), MaxRecordedBody-len(*body))]...)
		return len(p), nil
	}
}

// intercept replaces the ways of sending a reply, and keeps w's other abilities.
// While muted reports true, flushes are dropped.
func intercept(w http.ResponseWriter, writeHeader func(int), write WriterFunc, muted func() bool) http.ResponseWriter {
	return httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc { return writeHeader },
		Write:       func(httpsnoop.WriteFunc) httpsnoop.WriteFunc { return write.Write },
		ReadFrom: func(httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(r io.Reader) (int64, error) { return io.Copy(write, r) }
		},
		Flush: func(flush httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				if muted == nil || !muted() {
					flush()
				}
			}
		},
	})
}
