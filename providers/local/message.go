package local

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"sandbar/providers"
)

// request is the one thing that a client asks on a connection to a sandbox.
// Closing the connection ends what it started.
type request struct {
	Kind   requestKind
	Script string
	Env    []string
	Size   providers.TerminalSize
	Port   int
}

type requestKind int

const (
	// requestRun carries three streams, and is answered with the exit code.
	requestRun requestKind = iota + 1
	// requestTerminal is answered with a pseudo-terminal, then with the exit code.
	requestTerminal
	// requestDial is answered with a connection.
	requestDial
	requestUsage
)

type reply struct {
	Code  int
	Usage providers.Usage
	// Limitation answers a plan.
	Limitation string
	Failure    string
	Errno      syscall.Errno
}

const (
	maxMessage = 8 << 20
	// maxFiles is the most descriptors that the kernel passes at once.
	maxFiles = 253
)

// send writes a length, which carries the files, and then the message. Unlike
// JSON, gob keeps paths, scripts and values that are not UTF-8.
func send[T any](conn *net.UnixConn, message T, files ...*os.File) error {
	frame := bytes.NewBuffer(make([]byte, 4, 1024))
	if err := gob.NewEncoder(frame).Encode(message); err != nil {
		return err
	}
	data := frame.Bytes()
	binary.BigEndian.PutUint32(data, uint32(len(data)-4))
	var rights []byte
	if len(files) > 0 {
		descriptors := make([]int, len(files))
		for i, file := range files {
			descriptors[i] = int(file.Fd())
		}
		rights = syscall.UnixRights(descriptors...)
	}
	n, _, err := conn.WriteMsgUnix(data, rights, nil)
	if err == nil && n < len(data) {
		_, err = conn.Write(data[n:])
	}
	return err
}

func receive[T any](conn *net.UnixConn) (message T, files []*os.File, err error) {
	var length [4]byte
	rights := make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, rightsLength, _, _, err := conn.ReadMsgUnix(length[:], rights)
	if err != nil {
		return message, nil, err
	}
	controls, _ := syscall.ParseSocketControlMessage(rights[:rightsLength])
	for _, control := range controls {
		descriptors, _ := syscall.ParseUnixRights(&control)
		for _, descriptor := range descriptors {
			files = append(files, os.NewFile(uintptr(descriptor), "passed"))
		}
	}
	if _, err = io.ReadFull(conn, length[n:]); err == nil {
		size := binary.BigEndian.Uint32(length[:])
		if size > maxMessage {
			err = fmt.Errorf("a message of %d bytes is too long", size)
		} else {
			err = gob.NewDecoder(io.LimitReader(conn, int64(size))).Decode(&message)
		}
	}
	if err != nil {
		closeAll(files)
		return message, nil, err
	}
	return message, files, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// unixConn takes over a socket.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// atSocket calls use with an address for a socket of the folder that fits the
// kernel's 108 bytes, however long the folder's path is.
func atSocket[T any](f folder, name string, use func(*net.UnixAddr) (T, error)) (T, error) {
	dir, err := os.Open(string(f))
	if err != nil {
		var none T
		return none, err
	}
	defer dir.Close()
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name)})
}
