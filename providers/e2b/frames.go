package e2b

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"sandbar/providers"
	"sandbar/providers/wire"
)

// A stream of the Connect protocol is frames: a flag byte, a length, and JSON.
const (
	finalFlag = 2
	// maxMessage is far above the 32 KiB of output that envd puts in one.
	maxMessage = 1 << 20
)

func frame(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

type message struct {
	final bool
	Event struct {
		Start *started `json:"start"`
		Data  struct {
			Stdout []byte `json:"stdout"`
			Stderr []byte `json:"stderr"`
			PTY    []byte `json:"pty"`
		} `json:"data"`
		End *ended `json:"end"`
	} `json:"event"`
	Error struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

type started struct {
	PID uint32 `json:"pid"`
}

type ended struct {
	ExitCode int    `json:"exitCode"`
	Exited   bool   `json:"exited"`
	Status   string `json:"status"`
}

// code is the exit code as a shell would report it.
func (e ended) code() int {
	switch {
	case e.ExitCode > 0 || e.Exited && e.ExitCode == 0:
		return e.ExitCode
	case e.Status == "signal: hangup":
		return 128 + 1
	case e.Status == "signal: interrupt":
		return 128 + 2
	case e.Status == "signal: terminated":
		return 128 + 15
	}
	return 128 + 9
}

func readMessage(stream io.Reader) (message, error) {
	var head [5]byte
	if err := readFull(stream, head[:]); err != nil {
		return message{}, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if head[0]&^finalFlag != 0 || size > maxMessage {
		return message{}, wire.Malformed("its framing")
	}
	body := make([]byte, size)
	if err := readFull(stream, body); err != nil {
		return message{}, err
	}
	next, err := wire.Decode[message](bytes.NewReader(body))
	next.final = head[0] == finalFlag
	return next, err
}

func readFull(stream io.Reader, into []byte) error {
	_, err := io.ReadFull(stream, into)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return providers.Errorf(providers.ErrUnavailable, "the stream was cut")
	}
	return err
}
