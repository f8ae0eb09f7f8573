package daytona

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"mime/multipart"
	"net/http"
	"net/url"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// inside makes a call to a sandbox's toolbox.
func (a *adapter) inside(ctx context.Context, id string, call func(toolbox wire.API) error) error {
	return a.toolboxes.Use(ctx, a, id, func(proxy string) error {
		if proxy == "" {
			reply, err := wire.Fetch[struct {
				URL string `json:"url"`
			}](ctx, a.api, at(http.MethodGet, id, "/toolbox-proxy-url"))
			if err != nil {
				return err
			}
			proxy = reply.URL
			a.toolboxes.Put(id, proxy)
		}
		// The account's key goes there too.
		base, err := wire.ParseOrigin(proxy)
		if err != nil {
			return err
		}
		toolbox := a.api
		toolbox.Base, toolbox.Classify = base.JoinPath(id), classifyToolbox
		return call(toolbox)
	})
}

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (code int, err error) {
	type result struct {
		ExitCode int     `json:"exitCode"`
		Output   *string `json:"result"`
	}
	request := struct {
		Command string            `json:"command"`
		Envs    map[string]string `json:"envs,omitempty"`
		Timeout int               `json:"timeout"`
	}{
		// The text may arrive on the input of zsh or bash. That shell stays as the
		// parent so that a signal gives a code, and not the -1 of a failed start.
		"sh -c " + model.Quote(cmd.Script) + " </dev/null; exit $?",
		wire.Reveal(cmd.Env),
		int(math.Ceil(cmd.Timeout.Seconds())),
	}
	err = a.inside(ctx, id, func(toolbox wire.API) error {
		toolbox = toolbox.Hiding(cmd.Env)
		reply, err := wire.Send[result](ctx, toolbox, wire.Request{Method: http.MethodPost, Path: "/process/execute"}, request)
		switch {
		case err != nil:
			return err
		case reply.Output == nil:
			return wire.Malformed("the command's result")
		case reply.ExitCode < 0:
			return providers.Errorf(providers.ErrUnavailable, "the command gave no exit code: %s", toolbox.Scrub(*reply.Output))
		}
		code = reply.ExitCode
		_, err = io.WriteString(cmd.Stdout, *reply.Output)
		return err
	})
	return code, err
}

// WriteFile uses the bulk call, the only one that older sandboxes have too.
func (a *adapter) WriteFile(ctx context.Context, id, path string, content []byte) error {
	body := bytes.NewBuffer(make([]byte, 0, len(content)+len(path)+512))
	form := multipart.NewWriter(body)
	_ = form.WriteField("files[0].path", path)
	file, _ := form.CreateFormFile("files[0].file", "file")
	_, _ = file.Write(content)
	_ = form.Close()
	return a.inside(ctx, id, func(toolbox wire.API) error {
		_, err := wire.Fetch[wire.None](ctx, toolbox, wire.Request{
			Method: http.MethodPost, Path: "/files/bulk-upload", Body: body.Bytes(), ContentType: form.FormDataContentType(),
		})
		return err
	})
}

func (a *adapter) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	err := a.inside(ctx, id, func(toolbox wire.API) error {
		return toolbox.Download(ctx, wire.Request{Path: "/files/download", Query: url.Values{"path": {path}}}, w)
	})
	if errors.Is(err, errUnclear404) {
		return providers.ErrNoFile
	}
	return err
}

// Usage resets the idle timer, which is never shorter than the deadline.
func (a *adapter) Usage(ctx context.Context, id string) (usage providers.Usage, err error) {
	err = a.inside(ctx, id, func(toolbox wire.API) error {
		sample, err := wire.Fetch[wire.Metrics](ctx, toolbox, wire.Request{Path: "/system/metrics"})
		usage = sample.Usage()
		return err
	})
	return usage, err
}
