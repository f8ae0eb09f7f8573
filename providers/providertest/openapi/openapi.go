// Package openapi checks recorded traffic against a vendor's own description of its API.
package openapi

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"sandbar/model/testenv"
	"sandbar/providers/emulate"
)

// specs is beside the checkout, as seen from an adapter's package.
const specs = "../../../shared/specs"

// Spec is one OpenAPI 3 or Swagger 2 document.
type Spec struct {
	doc *openapi3.T
}

// Load reads a file of the specs folder, or ends a test that lacks it.
func Load(t *testing.T, name string) Spec {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(specs, name))
	if err != nil {
		testenv.Missing(t, "../shared/specs/"+name)
	}
	var spec Spec
	if swagger := new(openapi2.T); swagger.UnmarshalJSON(data) == nil && swagger.Swagger != "" {
		spec.doc, err = openapi2conv.ToV3(swagger)
	} else {
		spec.doc, err = openapi3.NewLoader().LoadFromData(data)
	}
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return spec
}

// Check validates an exchange as a call of that escaped path: the request, and
// the reply if it is a success. It is stricter than the document in refusing
// query parameters and members of a request that the document does not name.
func (s Spec) Check(path string, exchange emulate.Exchange) error {
	route, parameters := s.find(exchange.Method, path)
	if route == nil {
		return errors.New("the document has no such operation")
	}
	request := &openapi3filter.RequestValidationInput{
		Request: &http.Request{
			Method: exchange.Method, URL: new(*exchange.URL), Header: exchange.Header,
			Body: io.NopCloser(bytes.NewReader(exchange.Body)), ContentLength: int64(len(exchange.Body)),
		},
		PathParams: parameters,
		Route:      route,
		Options: &openapi3filter.Options{
			AuthenticationFunc:    openapi3filter.NoopAuthenticationFunc,
			SkipSettingDefaults:   true,
			IncludeResponseStatus: true,
			ExcludeRequestBody:    len(exchange.Body) >= emulate.MaxRecordedBody || route.Operation.RequestBody == nil && !isJSON(exchange.Header),
			ExcludeResponseBody:   len(exchange.Reply) >= emulate.MaxRecordedBody || !isJSON(exchange.ReplyHeader),
		},
	}
	if err := errors.Join(openapi3filter.ValidateRequest(context.Background(), request), unnamed(route, exchange)); err != nil {
		return err
	}
	if exchange.Status/100 != 2 {
		return nil
	}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Options: request.Options,
		Status: exchange.Status, Header: exchange.ReplyHeader, Body: io.NopCloser(bytes.NewReader(exchange.Reply)),
	})
}

func isJSON(header http.Header) bool { return header.Get("Content-Type") == "application/json" }

// find is a router that, unlike the library's, accepts a document with flaws elsewhere.
func (s Spec) find(method, path string) (*routers.Route, map[string]string) {
	segments := strings.Split(path, "/")
	for _, pattern := range s.doc.Paths.InMatchingOrder() {
		item, wanted := s.doc.Paths.Value(pattern), strings.Split(pattern, "/")
		parameters := map[string]string{}
		match := len(wanted) == len(segments) && item.GetOperation(method) != nil
		for i := 0; match && i < len(wanted); i++ {
			if strings.HasPrefix(wanted[i], "{") {
				parameters[strings.Trim(wanted[i], "{}")] = segments[i]
			} else {
				match = wanted[i] == segments[i]
			}
		}
		if match {
			return &routers.Route{Spec: s.doc, Path: pattern, PathItem: item, Method: method, Operation: item.GetOperation(method)}, parameters
		}
	}
	return nil, nil
}

func unnamed(route *routers.Route, exchange emulate.Exchange) error {
	for name := range exchange.URL.Query() {
		if route.Operation.Parameters.GetByInAndName("query", name) == nil && route.PathItem.Parameters.GetByInAndName("query", name) == nil {
			return fmt.Errorf("the document has no query parameter %q", name)
		}
	}
	if body := route.Operation.RequestBody; body != nil && isJSON(exchange.Header) {
		return unnamedMembers(body.Value.Content.Get("application/json").Schema.Value, exchange.Body)
	}
	return nil
}

func unnamedMembers(schema *openapi3.Schema, value jsontext.Value) error {
	if len(schema.AllOf) == 1 {
		schema = schema.AllOf[0].Value
	}
	var members map[string]jsontext.Value
	if len(schema.Properties) == 0 || json.Unmarshal(value, &members) != nil {
		return nil
	}
	for name, member := range members {
		if schema.Properties[name] == nil {
			return fmt.Errorf("the document has no member %q", name)
		}
		if err := unnamedMembers(schema.Properties[name].Value, member); err != nil {
			return err
		}
	}
	return nil
}
