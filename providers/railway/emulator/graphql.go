package emulator

import (
	"encoding/json/v2"
	"fmt"
	"net/http"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"sandbar/providers/emulate"
)

// object is a GraphQL object. Each value is a scalar, an object, a list of
// objects, or a resolver of one of those.
type object map[string]any

type resolver func(arguments) (any, error)

// arguments holds the arguments of any emulated field.
type arguments struct {
	ID            string `json:"id"`
	ProjectID     string `json:"projectId"`
	EnvironmentID string `json:"environmentId"`
	ServiceID     string `json:"serviceId"`
	First         int    `json:"first"`
	After         string `json:"after"`
	Input         struct {
		ProjectID       string            `json:"projectId"`
		EnvironmentID   string            `json:"environmentId"`
		ServiceID       string            `json:"serviceId"`
		Name            string            `json:"name"`
		Variables       map[string]string `json:"variables"`
		StartCommand    string            `json:"startCommand"`
		HealthcheckPath string            `json:"healthcheckPath"`
		TargetPort      int               `json:"targetPort"`
		Source          struct {
			Image string `json:"image"`
		} `json:"source"`
	} `json:"input"`
}

// message is an error in Railway's words.
type message string

func (m message) Error() string { return string(m) }

func failed(text string) object {
	return object{"data": nil, "errors": []object{{"message": text}}}
}

// serveGraphQL runs one operation. Every emulated root field is non-null, so the
// first failure ends it and nulls all the data.
func serveGraphQL(w http.ResponseWriter, r *http.Request, queries, mutations object) {
	request, err := emulate.ReadJSON[struct {
		Query     string         `json:"query"`
		Variables map[string]any `json:"variables"`
	}](r)
	var document *ast.QueryDocument
	if err == nil {
		document, err = parser.ParseQuery(&ast.Source{Input: request.Query})
	}
	if err != nil || len(document.Operations) != 1 {
		emulate.WriteJSON(w, http.StatusBadRequest, failed("Problem processing request"))
		return
	}
	operation, root := document.Operations[0], queries
	if operation.Operation == ast.Mutation {
		root = mutations
	}
	data, err := selectFrom(root, operation.SelectionSet, request.Variables)
	if err != nil {
		emulate.WriteJSON(w, http.StatusOK, failed(err.Error()))
		return
	}
	emulate.WriteJSON(w, http.StatusOK, object{"data": data})
}

func selectFrom(source object, selections ast.SelectionSet, variables map[string]any) (object, error) {
	result := object{}
	for _, selection := range selections {
		field, isField := selection.(*ast.Field)
		if !isField {
			return nil, message("fragments are not emulated")
		}
		value, err := resolve(source, field, variables)
		if err != nil {
			return nil, err
		}
		if result[field.Alias], err = complete(value, field.SelectionSet, variables); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func resolve(source object, field *ast.Field, variables map[string]any) (_ any, err error) {
	value, known := source[field.Name]
	if !known {
		return nil, fmt.Errorf("cannot query field %q", field.Name)
	}
	compute, computed := value.(resolver)
	if !computed {
		return value, nil
	}
	given := object{}
	for _, argument := range field.Arguments {
		if given[argument.Name], err = argument.Value.Value(variables); err != nil {
			return nil, err
		}
	}
	var args arguments
	if err := json.Unmarshal(emulate.JSON(given), &args); err != nil {
		return nil, err
	}
	return compute(args)
}

func complete(value any, selections ast.SelectionSet, variables map[string]any) (_ any, err error) {
	switch value := value.(type) {
	case object:
		return selectFrom(value, selections, variables)
	case []object:
		list := make([]object, len(value))
		for i, item := range value {
			if list[i], err = selectFrom(item, selections, variables); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	return value, nil
}
