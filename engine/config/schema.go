package config

import (
	"maps"

	"github.com/google/jsonschema-go/jsonschema"

	"sandbar/model"
	"sandbar/providers"
)

type schemas = map[string]*jsonschema.Schema

// Schema describes sandbar's configuration files, for editors. It cannot express
// the rules that relate settings to each other.
func Schema(catalog providers.Catalog) *jsonschema.Schema {
	properties := schemas{}
	accounts := &jsonschema.Schema{}
	for _, definition := range catalog {
		accounts.AnyOf = append(accounts.AnyOf, accountSchema(definition))
		// One account's fields may stand at the top level, where any provider's could be meant.
		for name := range accountSchema(definition).Properties {
			properties[name] = &jsonschema.Schema{Description: "A field of the account that is written inline."}
		}
	}
	for _, option := range options {
		properties[option.name] = option.schema()
		properties[option.name].Description = option.help
	}
	root := closedObject(properties)
	root.Schema, root.Title = "https://json-schema.org/draft/2020-12/schema", "sandbar configuration"
	root.Defs = schemas{"account": accounts, "settings": settingsSchema()}
	root.Extra = map[string]any{"allowComments": true, "allowTrailingCommas": true}
	return root
}

func (o option) schema() *jsonschema.Schema {
	named := func(ref string) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Ref: ref},
			PropertyNames: &jsonschema.Schema{Pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"}}
	}
	switch o.name {
	case accountsOption:
		return named("#/$defs/account")
	case environmentsOption:
		return named("#/$defs/settings")
	case settingsOption:
		return &jsonschema.Schema{Ref: "#/$defs/settings"}
	case limitsOption:
		limits := schemas{}
		for _, name := range limitNames {
			limits[name] = wholeSchema(1, maxCount)
		}
		return closedObject(limits)
	case permissionsOption:
		rule := closedObject(schemas{"action": {Type: "string"}, "resource": {Type: "string"}, "effect": choiceSchema(effects)})
		rule.Required = ruleFields
		return &jsonschema.Schema{Type: "array", Items: rule}
	case keysOption:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{Types: []string{"string", "array"}, Items: &jsonschema.Schema{Type: "string"}}}
	case themeOption:
		return choiceSchema(themes)
	}
	if o.kind == providers.IntegerField {
		return wholeSchema(1, maxCount)
	}
	return fieldSchema(providers.Field{Kind: o.kind})
}

func accountSchema(definition providers.Definition) *jsonschema.Schema {
	account := fieldSchema(providers.Field{Kind: providers.ObjectField, Fields: definition.Fields})
	account.Title = definition.Title
	account.Properties[providerField] = &jsonschema.Schema{Type: "string"}
	if definition.Mode == model.Direct {
		account.Properties[providerField] = choiceSchema([]string{definition.Name})
	}
	if definition.KeyVariable != "" {
		maps.Copy(account.Properties, schemas{
			keyField:         {Type: "string", Description: "Where the key is: {env:NAME} or {file:PATH}.", Examples: []any{"{env:" + definition.KeyVariable + "}"}},
			keyVariableField: {Type: "string", Description: "The name of the variable that holds the key.", Deprecated: true},
		})
		account.AnyOf = []*jsonschema.Schema{{Required: []string{keyField}}, {Required: []string{keyVariableField}}}
	}
	return account
}

func fieldSchema(field providers.Field) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: string(field.Kind)}
	switch {
	case len(field.Choices) > 0:
		schema = choiceSchema(field.Choices)
	case field.Kind == providers.SecretField:
		schema.Type = "string"
	case field.Kind == providers.IntegerListField:
		schema.Type, schema.Items = "array", &jsonschema.Schema{Type: "integer"}
	case field.Kind == providers.StringListField:
		schema.Type, schema.Items = "array", &jsonschema.Schema{Type: "string"}
	case field.Kind == providers.ObjectField:
		schema = closedObject(schemas{})
		for _, member := range field.Fields {
			schema.Properties[member.Name] = fieldSchema(member)
			if member.Required {
				schema.Required = append(schema.Required, member.Name)
			}
		}
	}
	schema.Description = field.Help
	return schema
}

func settingsSchema() *jsonschema.Schema {
	properties := schemas{}
	for _, s := range settings {
		schema := wholeSchema(s.lowest, s.highest)
		switch s.kind {
		case toggle:
			schema = &jsonschema.Schema{Type: "boolean"}
		case positiveNumber:
			schema = &jsonschema.Schema{Type: "number", ExclusiveMinimum: new(0.0)}
		case milliseconds:
			schema.MultipleOf = new(1000.0)
		case portList:
			schema = &jsonschema.Schema{Type: "array", Items: schema, MaxItems: new(maxTunnels)}
		}
		if s.resource {
			schema.Type, schema.Types = "", []string{schema.Type, "null"}
		}
		schema.Title, schema.Description = s.title, s.help
		properties[s.name] = schema
	}
	return closedObject(properties)
}

func closedObject(properties schemas) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: properties, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
}

func wholeSchema(lowest, highest int) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Minimum: new(float64(lowest)), Maximum: new(float64(highest))}
}

func choiceSchema(choices []string) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, choice)
	}
	return schema
}
