package providers

import (
	"errors"
	"fmt"
	"time"
)

// The kinds of failure, to be matched with errors.Is.
var (
	// ErrNotFound means that the sandbox is gone, as far as this key can tell.
	ErrNotFound = errors.New("sandbox not found")
	// ErrNoFile means that the sandbox is there and the file is not.
	ErrNoFile     = errors.New("no such file in the sandbox")
	ErrForeign    = errors.New("the sandbox does not belong to this account")
	ErrNotRunning = errors.New("the sandbox is not running")
	ErrAuth       = errors.New("the provider rejected the account's key")
	// ErrQuota is a plan, credit or concurrency limit that waiting will not cure.
	ErrQuota = errors.New("the provider's quota is used up")
	// ErrRefused is any other definite refusal: nothing was done.
	ErrRefused     = errors.New("the provider refused the request")
	ErrUnsupported = errors.New("not supported by this provider")
	// ErrRateLimited and ErrBusy mean that nothing was done, so that any call
	// may be repeated.
	ErrRateLimited = errors.New("the provider is rate limiting requests")
	ErrBusy        = errors.New("the provider is not ready")
	// ErrUnavailable means that the outcome is unknown: a server fault, a lost or
	// malformed reply, a cut stream. Only calls that are safe to repeat are.
	ErrUnavailable = errors.New("no usable answer from the provider")
	// ErrTimeout means that a script was killed at Command.Timeout.
	ErrTimeout = errors.New("the command in the sandbox timed out")
)

// ErrUnsent is an ErrRefused that the adapter found by itself, before any request.
var ErrUnsent = fmt.Errorf("%w", ErrRefused)

// Error is a classified failure. Its message never holds a key or a token.
type Error struct {
	Kind    error
	Message string
	// RetryAfter is the wait that the provider asked for.
	RetryAfter time.Duration
}

// Errorf returns a failure of the given kind.
func Errorf(kind error, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Message == "" {
		return e.Kind.Error()
	}
	return e.Kind.Error() + ": " + e.Message
}

func (e *Error) Unwrap() error { return e.Kind }
