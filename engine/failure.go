package engine

import (
	"context"
	"errors"

	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/providers"
)

// Failure is an error as programs are told of it.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Describe gives an error its code, which is Gitterm's where Gitterm has one.
func Describe(err error) Failure {
	for _, kind := range []struct {
		code string
		errs []error
	}{
		{"NEEDS_APPROVAL", []error{approval.ErrNeeded}},
		{"DENIED", []error{approval.ErrDenied}},
		{"UNTRUSTED", []error{config.ErrUntrusted}},
		{"FORBIDDEN", []error{providers.ErrForeign}},
		{"LIMIT", []error{ErrLimit, errChildrenSpent, providers.ErrQuota}},
		{"UNSUPPORTED", []error{providers.ErrUnsupported}},
		{"INTERRUPTED", []error{context.Canceled}},
		{"auth", []error{providers.ErrAuth}},
		{"not_found", []error{ErrUnknownSandbox, ErrGone, providers.ErrNotFound, providers.ErrNoFile}},
		{"rate_limited", []error{providers.ErrRateLimited}},
		{"timeout", []error{providers.ErrTimeout}},
		{"provider", []error{providers.ErrUnavailable, providers.ErrRefused, providers.ErrBusy}},
	} {
		for _, target := range kind.errs {
			if errors.Is(err, target) {
				return Failure{kind.code, err.Error()}
			}
		}
	}
	return Failure{"ERROR", err.Error()}
}
