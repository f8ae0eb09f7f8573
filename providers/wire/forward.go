package wire

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"
)

// Silent is the log of our servers, whose complaints would land in the panel.
var Silent = log.New(io.Discard, "", 0)

// Forwarder is a reverse proxy that streams in both directions, WebSockets included.
type Forwarder struct {
	// Address completes the outgoing request. It may be nil if Transport does that.
	Address   func(*httputil.ProxyRequest)
	Transport http.RoundTripper
	// Fail answers a request that Transport could not deliver. The default is a bare 502.
	Fail func(http.ResponseWriter, *http.Request, error)
}

func (f Forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// An app may answer while the request's body is still arriving. Without this the
	// server would take the rest of the body away from it.
	_ = http.NewResponseController(w).EnableFullDuplex()
	defer r.Body.Close()
	proxy := httputil.ReverseProxy{
		Rewrite:   f.rewrite,
		Transport: f.Transport,
		// Streams are flushed at every write. This is for slow bodies of known length.
		FlushInterval: 5 * time.Millisecond,
		BufferPool:    &copyBuffers,
		ErrorLog:      Silent,
		ErrorHandler:  f.Fail,
	}
	proxy.ServeHTTP(w, r)
}

func (f Forwarder) rewrite(r *httputil.ProxyRequest) {
	// ReverseProxy drops the parts of a query that it cannot parse.
	r.Out.URL.RawQuery = r.In.URL.RawQuery
	if f.Address != nil {
		f.Address(r)
	}
}

// buffers saves allocating one for each response.
type buffers struct{ pool sync.Pool }

var copyBuffers buffers

const bufferSize = 64 << 10

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
