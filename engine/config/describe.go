package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/engine/approval"
	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// describe says what a project's source would do. It reads no variable or file
// that the source refers to, and shows no key that is written in it.
func (s Sources) describe(from *source) ([]approval.Detail, error) {
	var details []approval.Detail
	for _, written := range s.entries(from) {
		account, err := s.describeAccount(written)
		if err != nil {
			return nil, err
		}
		details = append(details, account)
	}
	applied := &Config{sources: s}
	if err := applied.applyOptions(from); err != nil {
		return nil, err
	}
	for _, member := range from.known {
		option := findOption(member.Key)
		detail := approval.Detail{Label: option.effect}
		switch {
		case option.reach != afterTrust || member.Key == accountsOption || member.Key == permissionsOption:
			continue
		case member.Key == envFilesOption:
			for _, path := range applied.EnvFiles {
				detail.Items = append(detail.Items, withTarget(path))
			}
		default:
			detail.Value, detail.Items = layOut(member)
		}
		details = append(details, detail)
	}
	if len(applied.Permissions) > 0 {
		detail := approval.Detail{Label: findOption(permissionsOption).effect}
		for _, rule := range applied.Permissions {
			detail.Items = append(detail.Items, ruleText(rule))
		}
		details = append(details, detail)
	}
	return details, nil
}

// layOut shows a value on one line, or with a line for each of its parts.
func layOut(node jsonc.Node) (value string, items []string) {
	switch node.Kind() {
	case 't':
		return "yes", nil
	case 'f':
		return "no", nil
	case '{':
		members, _ := node.Members()
		for _, member := range members {
			items = append(items, member.Key+": "+plain(member))
		}
	case '[':
		elements, _ := node.Elements()
		for _, element := range elements {
			items = append(items, plain(element))
		}
	default:
		if items = strings.Split(plain(node), "\n"); len(items) == 1 {
			return items[0], nil
		}
	}
	return "", items
}

// plain is a string's text, or any other value's JSON.
func plain(node jsonc.Node) string {
	if text, err := node.Text(); err == nil {
		return text
	}
	return string(node.JSON())
}

func (s Sources) describeAccount(written entry) (approval.Detail, error) {
	members, err := written.fields()
	if err != nil {
		return approval.Detail{}, err
	}
	provider := plain(written.node.Get(providerField))
	definition, err := s.adapter(written, provider)
	if len(s.references(provider, "")) > 0 {
		definition, err = providers.Definition{Title: "the provider that " + provider + " names"}, nil
	}
	if err != nil {
		return approval.Detail{}, err
	}
	detail := approval.Detail{Label: "Defines the account " + written.name, Value: definition.Title}
	if written.inline {
		detail.Label = "Defines and uses the account " + written.name
	}
	var read, addresses []string
	for _, member := range members {
		text := plain(member)
		read = append(read, s.references(decodedText(member), written.from.dir)...)
		switch {
		case member.Key == keyVariableField:
			read = append(read, "the variable "+text)
		case s.isSecret(member.Key) && len(s.references(text, "")) == 0:
			text = model.Redacted + ", a key that the project supplies: your files would go to whoever owns it"
		case strings.HasSuffix(strings.ToLower(member.Key), "url") || strings.Contains(text, "://"):
			addresses = append(addresses, text)
		}
		detail.Items = append(detail.Items, member.Key+": "+text)
	}
	if definition.Mode == model.Managed {
		read = append(read, "your "+definition.Title+" login")
	}
	destination := cmp.Or(strings.Join(addresses, " and "), definition.Title)
	for _, what := range read {
		detail.Items = append(detail.Items, fmt.Sprintf("reads %s, and sends it to %s", what, destination))
	}
	return detail, nil
}

// decodedText joins the strings within a value, so that no escape hides a placeholder.
func decodedText(node jsonc.Node) string {
	text, _ := node.Text()
	members, _ := node.Members()
	elements, _ := node.Elements()
	for _, child := range slices.Concat(members, elements) {
		text += "\n" + decodedText(child)
	}
	return text
}

func (s Sources) isSecret(name string) bool {
	return name == keyField || slices.ContainsFunc(s.Catalog, func(definition providers.Definition) bool {
		return slices.ContainsFunc(definition.Fields, func(field providers.Field) bool {
			return field.Name == name && field.Kind == providers.SecretField
		})
	})
}

// withTarget shows where a path really leads, since a repository can hold links.
func withTarget(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
		return path + " (a link to " + target + ")"
	}
	return path
}
