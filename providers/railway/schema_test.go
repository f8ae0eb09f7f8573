package railway_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
)

// typeRef, member and definition are the parts of an introspection result.
type typeRef struct {
	Kind   string   `json:"kind"`
	Name   string   `json:"name"`
	OfType *typeRef `json:"ofType"`
}

type member struct {
	Name         string   `json:"name"`
	Args         []member `json:"args"`
	Type         *typeRef `json:"type"`
	DefaultValue string   `json:"defaultValue"`
	IsDeprecated bool     `json:"isDeprecated"`
}

type definition struct {
	Kind        string   `json:"kind"`
	Name        string   `json:"name"`
	Fields      []member `json:"fields"`
	InputFields []member `json:"inputFields"`
	EnumValues  []member `json:"enumValues"`
}

func (r *typeRef) String() string {
	switch r.Kind {
	case "NON_NULL":
		return r.OfType.String() + "!"
	case "LIST":
		return "[" + r.OfType.String() + "]"
	}
	return r.Name
}

// declare leaves out what is deprecated, so that using it fails too.
func declare(members []member) string {
	var text strings.Builder
	for _, m := range members {
		if m.IsDeprecated {
			continue
		}
		text.WriteString(" " + m.Name)
		if len(m.Args) > 0 {
			text.WriteString("(" + declare(m.Args) + ")")
		}
		if m.Type != nil {
			text.WriteString(": " + m.Type.String())
		}
		if m.DefaultValue != "" {
			text.WriteString(" = " + m.DefaultValue)
		}
	}
	return text.String()
}

func loadSchema(t *testing.T) *ast.Schema {
	data, err := os.ReadFile("../../../shared/specs/railway/schema.json")
	if errors.Is(err, fs.ErrNotExist) {
		testenv.Missing(t, "Railway's schema")
	}
	var introspection struct {
		Data struct {
			Schema struct {
				Types []definition `json:"types"`
			} `json:"__schema"`
		} `json:"data"`
	}
	if err := errors.Join(err, json.Unmarshal(data, &introspection)); err != nil {
		t.Fatal(err)
	}
	var source strings.Builder
	for _, d := range introspection.Data.Schema.Types {
		keyword := map[string]string{"OBJECT": "type", "INTERFACE": "interface", "INPUT_OBJECT": "input", "ENUM": "enum"}[d.Kind]
		members := declare(slices.Concat(d.Fields, d.InputFields, d.EnumValues))
		switch {
		case strings.HasPrefix(d.Name, "__"), slices.Contains([]string{"String", "Int", "Float", "Boolean", "ID"}, d.Name):
		case keyword == "" || members == "":
			// As a scalar, a union admits no selection; no operation needs one.
			fmt.Fprintf(&source, "scalar %s\n", d.Name)
		default:
			fmt.Fprintf(&source, "%s %s {%s }\n", keyword, d.Name, members)
		}
	}
	schema, err := gqlparser.LoadSchema(&ast.Source{Input: source.String()})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// validate checks a request's document and variables, and names its operation.
func validate(schema *ast.Schema, body []byte) (string, error) {
	var request struct {
		Query     string         `json:"query"`
		Variables map[string]any `json:"variables"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return "", err
	}
	document, problems := gqlparser.LoadQueryWithRules(schema, request.Query, nil)
	if len(problems) > 0 {
		return "", problems
	}
	_, err := validator.VariableValues(schema, document.Operations[0], request.Variables)
	return document.Operations[0].Name, err
}

func TestRequestsMatchRailwaysSchema(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	schema := loadSchema(t)
	for _, wrong := range []string{
		`{"query":"{ service(id: \"x\") { nickname } }"}`,
		`{"query":"mutation($id: String!) { serviceDelete(id: $id) }"}`,
	} {
		if _, err := validate(schema, []byte(wrong)); err == nil {
			t.Fatalf("the validator accepts %s", wrong)
		}
	}

	f.Record()
	f.Create(f.Spec())
	f.Create(f.Spec())
	id, pauser := f.Create(f.Spec()), f.Adapter.(providers.Pauser)
	_, listErr := f.NewProcess().List(ctx)
	pauseErr := pauser.Pause(ctx, id)
	f.Await(id, func(info providers.Info) bool { return info.State == model.Paused })
	if err := errors.Join(listErr, pauseErr, pauser.Resume(ctx, id, 0), f.Adapter.Destroy(ctx, id)); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Adapter.Get(ctx, id); !errors.Is(err, providers.ErrNotFound) {
		t.Fatal(err)
	}

	sent := map[string]bool{}
	for _, exchange := range f.Recorded() {
		if exchange.URL.Path == "/graphql/v2" {
			name, err := validate(schema, exchange.Body)
			if sent[name] = true; err != nil {
				t.Errorf("%.300s: %v", exchange.Body, err)
			}
		}
	}
	want := []string{
		"CreateService", "DeleteService", "DeployService", "GetService", "GetVariables",
		"LaunchService", "ListInstances", "ListServices", "RemoveDeployment",
	}
	if got := slices.Sorted(maps.Keys(sent)); !slices.Equal(got, want) {
		t.Errorf("validated %v, want %v", got, want)
	}
}
