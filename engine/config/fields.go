package config

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"slices"
	"strings"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// The fields that every account may have, beside those that its adapter declares.
const (
	providerField    = "provider"
	keyField         = "apiKey"
	keyVariableField = "apiKeyEnv"
)

var commonFields = []string{providerField, keyField, keyVariableField}

// accountFieldNames lists the fields of all providers.
func (s Sources) accountFieldNames() []string {
	names := slices.Clone(commonFields)
	for _, definition := range s.Catalog {
		names = append(names, fieldNames(definition.Fields)...)
	}
	return names
}

func fieldNames(fields []providers.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

func (e entry) hasKey() bool {
	return e.node.Get(keyField).Exists() || e.node.Get(keyVariableField).Exists()
}

func (e entry) fields() ([]jsonc.Node, error) {
	if e.inline {
		return e.from.inline, nil
	}
	return e.node.Members()
}

// adapter decides who serves an account. A key makes it direct, and so does a
// provider that takes none; any other account is managed.
func (s Sources) adapter(written entry, provider string) (providers.Definition, error) {
	definition, direct := s.Catalog.Find(model.Direct, provider)
	if provider == "" && written.from.own {
		definition, direct = s.Catalog.Find(model.Direct, written.name)
	}
	if direct && (written.hasKey() || keyless(definition)) {
		return definition, nil
	}
	if managed, ok := s.Catalog.Find(model.Managed, provider); ok && !written.hasKey() {
		return managed, nil
	}
	var names []string
	for _, definition := range s.Catalog {
		if definition.Mode == model.Direct {
			names = append(names, definition.Name)
		}
	}
	switch {
	case direct:
		return definition, written.node.Errorf("needs an %s", keyField)
	case provider == "":
		return definition, written.node.Errorf("needs a %s; %s", providerField, model.Suggest("", names))
	}
	return definition, written.node.Get(providerField).Errorf("unknown provider; %s", model.Suggest(provider, names))
}

// resolve checks an account and reads what its placeholders refer to.
func (s Sources) resolve(written entry) (Account, error) {
	provider, err := s.text(written.node.Get(providerField), written.from.dir)
	if err != nil {
		return Account{}, err
	}
	members, err := written.fields()
	if err != nil {
		return Account{}, err
	}
	definition, err := s.adapter(written, provider)
	if err != nil {
		return Account{}, err
	}
	account := s.bare(definition)
	account.Name, account.Provider, account.File = written.name, cmp.Or(provider, account.Provider), written.from.file
	members = slices.DeleteFunc(slices.Clone(members), func(member jsonc.Node) bool { return slices.Contains(commonFields, member.Key) })
	reader := fieldReader{s, written.from}
	if account.Options, err = reader.object(written.node, members, definition.Fields); err != nil {
		return account, err
	}
	if written.hasKey() {
		account.Key, account.CredentialSource, err = s.key(written, definition)
	}
	for _, field := range definition.Fields {
		if node := written.node.Get(field.Name); !written.hasKey() && field.Kind == providers.SecretField && node.Exists() {
			account.CredentialSource = s.describeSecret(node, written.from.dir)
		}
	}
	return account, err
}

func (s Sources) key(written entry, definition providers.Definition) (key model.Secret, origin string, err error) {
	node := written.node.Get(keyField)
	if keyless(definition) {
		return "", "", written.node.Errorf("%s takes no key; remove %s", definition.Name, keyField)
	}
	if node.Exists() {
		key, err = s.secret(node, written.from.dir)
		return key, s.describeSecret(node, written.from.dir), err
	}
	node = written.node.Get(keyVariableField)
	name, err := node.Text()
	if err != nil {
		return "", "", err
	}
	value, err := s.variable(name)
	if err != nil {
		return "", "", node.Errorf("%w", err)
	}
	return model.Secret(value), "the variable " + name, nil
}

// describeSecret says where a secret comes from, without revealing it.
func (s Sources) describeSecret(node jsonc.Node, dir string) string {
	text, _ := node.Text()
	return cmp.Or(strings.Join(s.references(text, dir), " and "), "the text of "+node.Position())
}

// fieldReader turns fields as they are written into the JSON that an adapter reads.
type fieldReader struct {
	sources Sources
	from    *source
}

func (r fieldReader) object(node jsonc.Node, members []jsonc.Node, fields []providers.Field) (jsontext.Value, error) {
	values, names := map[string]jsontext.Value{}, fieldNames(fields)
	for _, member := range members {
		var err error
		if i := slices.Index(names, member.Key); i >= 0 {
			values[member.Key], err = r.value(member, fields[i])
		} else {
			err = r.unknown(member, names)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, field := range fields {
		// The engine asks for that consent at create, so that leftovers can be destroyed without it.
		if field.Required && values[field.Name] == nil && field.Name != providers.UnboundedLifetimeField.Name {
			return nil, node.Errorf("needs %s. %s", field.Name, field.Help)
		}
	}
	return json.Marshal(values, json.Deterministic(true))
}

func (r fieldReader) unknown(member jsonc.Node, valid []string) error {
	var owners []string
	for _, definition := range r.sources.Catalog {
		if slices.Contains(fieldNames(definition.Fields), member.Key) {
			owners = append(owners, definition.Name)
		}
	}
	switch {
	case len(owners) == 0:
		return r.from.unknown(member, "field", append(slices.Clone(valid), providerField, keyField))
	case r.from.own:
		return member.Errorf("is a field of %s accounts only; check this one's %s and %s", strings.Join(owners, ", "), providerField, keyField)
	}
	return nil
}

func (r fieldReader) value(node jsonc.Node, field providers.Field) (jsontext.Value, error) {
	text := func(node jsonc.Node) (string, error) { return r.sources.text(node, r.from.dir) }
	whole := func(node jsonc.Node) (int, error) { return node.Int(0, math.MaxInt32) }
	switch field.Kind {
	case providers.BoolField:
		return encoded(node.Bool())
	case providers.IntegerField:
		return encoded(whole(node))
	case providers.NumberField:
		return encoded(node.Number())
	case providers.IntegerListField:
		return encoded(jsonc.Each(node, whole))
	case providers.StringListField:
		return encoded(jsonc.Each(node, text))
	case providers.SecretField:
		secret, err := r.sources.secret(node, r.from.dir)
		return encoded(secret.Reveal(), err)
	case providers.ObjectField:
		members, err := node.Members()
		if err != nil {
			return nil, err
		}
		return r.object(node, members, field.Fields)
	}
	value, err := text(node)
	if err == nil && len(field.Choices) > 0 && !slices.Contains(field.Choices, value) {
		err = node.Errorf("unknown value; %s", model.Suggest(value, field.Choices))
	}
	return encoded(value, err)
}

func encoded[T any](value T, err error) (jsontext.Value, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true))
}
