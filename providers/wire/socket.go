package wire

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"sandbar/providers"
)

const pingInterval = 20 * time.Second

// Socket opens a WebSocket, and pings it until ctx ends so that an idle one is
// not dropped and a dead one is noticed. The caller reads and closes it.
func (a API) Socket(ctx context.Context, path string, query url.Values) (*websocket.Conn, error) {
	address := a.Base.String() + path
	if len(query) > 0 {
		address += "?" + query.Encode()
	}
	conn, resp, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: HTTP, HTTPHeader: a.Header}) //nolint:bodyclose // Dial owns the body
	if err != nil && resp != nil && resp.StatusCode >= http.StatusMultipleChoices {
		return nil, a.Failure(resp)
	} else if err != nil {
		return nil, a.Broken(ctx, err)
	}
	conn.SetReadLimit(MaxReply)
	go func() {
		for providers.Sleep(ctx, pingInterval) == nil {
			// Nothing depends on the pong: the write is what finds a dead connection.
			pong, cancel := context.WithTimeout(ctx, pingInterval)
			_ = conn.Ping(pong)
			cancel()
		}
	}()
	return conn, nil
}
