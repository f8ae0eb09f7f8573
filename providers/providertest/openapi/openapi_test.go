package openapi

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"sandbar/providers/emulate"
)

const document = `
openapi: 3.0.0
info: {title: sample, version: "1"}
paths:
  /boxes/{id}:
    post:
      parameters:
        - {in: path, name: id, required: true, schema: {type: string}}
        - {in: query, name: limit, schema: {type: integer, maximum: 9}}
      requestBody:
        content:
          application/json:
            schema: {required: [size], properties: {size: {properties: {cpu: {type: integer}}}}}
      responses:
        "200": {description: done, content: {application/json: {schema: {required: [id]}}}}
`

func TestCheck(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromData([]byte(document))
	if err != nil {
		t.Fatal(err)
	}
	const body, reply = `{"size":{"cpu":1}}`, `{"id":1}`
	for name, c := range map[string]struct{ path, query, body, reply string }{
		"valid":             {"/boxes/a", "limit=9", body, reply},
		"unknown path":      {"/boxes/a/b", "", body, reply},
		"unknown parameter": {"/boxes/a", "limits=9", body, reply},
		"bad parameter":     {"/boxes/a", "limit=10", body, reply},
		"missing member":    {"/boxes/a", "", `{}`, reply},
		"unknown member":    {"/boxes/a", "", `{"size":{"cpus":1}}`, reply},
		"bad reply":         {"/boxes/a", "", body, `{}`},
	} {
		header := http.Header{"Content-Type": {"application/json"}}
		err := Spec{doc}.Check(c.path, emulate.Exchange{
			Method: http.MethodPost, URL: &url.URL{Path: c.path, RawQuery: c.query}, Header: header, Body: []byte(c.body),
			Status: http.StatusOK, ReplyHeader: header, Reply: []byte(c.reply),
		})
		if (err == nil) != (name == "valid") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
