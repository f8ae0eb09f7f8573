package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// AccountForm is what must be asked to set up an account with one provider.
type AccountForm struct {
	Provider, Title string
	Fields          []FormField
}

// FormField is one question of an AccountForm.
type FormField struct {
	Name, Help string
	Required   bool
	// Secret marks a field that takes a reference to a key, and never the key.
	Secret  bool
	Choices []string
	// Suggested refers to the vendor's usual variable, when that is set.
	Suggested string

	kind providers.FieldKind
}

// NewAccount is a filled AccountForm.
type NewAccount struct {
	// Name defaults to the provider's.
	Name, Provider string
	// Values holds each field as it was typed. A blank one is left out.
	Values map[string]string
	// Default makes it the account that is used when none is asked for.
	Default bool
}

// AccountForms returns a form for each provider.
func (s Sources) AccountForms() []AccountForm {
	forms := make([]AccountForm, len(s.Catalog))
	for i, definition := range s.Catalog {
		fields := definition.Fields
		if definition.Mode == model.Managed {
			fields = slices.Concat([]providers.Field{{Name: providerField, Kind: providers.StringField,
				Help: "The provider behind " + definition.Title + ". Default: the server's."}}, fields)
		} else if !keyless(definition) {
			fields = slices.Concat([]providers.Field{{Name: keyField, Kind: providers.SecretField, Required: true, Variable: definition.KeyVariable,
				Help: "The variable (such as " + definition.KeyVariable + ") or the file that holds the key."}}, fields)
		}
		forms[i] = AccountForm{Provider: definition.Name, Title: definition.Title}
		for _, field := range fields {
			forms[i].Fields = append(forms[i].Fields, s.formField(field))
		}
	}
	return forms
}

func (s Sources) formField(field providers.Field) FormField {
	asked := FormField{
		Name: field.Name, Help: field.Help, Choices: field.Choices, kind: field.Kind,
		Required: field.Required || field.Name == providers.UnboundedLifetimeField.Name,
		Secret:   field.Kind == providers.SecretField,
	}
	if field.Kind == providers.BoolField {
		asked.Choices = []string{"true", "false"}
	}
	if field.Variable != "" && s.Getenv(field.Variable) != "" {
		asked.Suggested = "{env:" + field.Variable + "}"
	}
	return asked
}

// AccountForm returns one provider's form.
func (s Sources) AccountForm(provider string) (AccountForm, error) {
	var names []string
	for _, form := range s.AccountForms() {
		if form.Provider == provider {
			return form, nil
		}
		names = append(names, form.Provider)
	}
	return AccountForm{}, fmt.Errorf("unknown provider %q; %s", provider, model.Suggest(provider, names))
}

// AddAccount writes an account into the user's file, once test has accepted it.
func (s Sources) AddAccount(ctx context.Context, added NewAccount, test func(*Config, Account) error) error {
	added.Name = cmp.Or(strings.TrimSpace(added.Name), added.Provider)
	form, err := s.AccountForm(added.Provider)
	if err != nil {
		return err
	}
	if err := checkName(added.Name); err != nil {
		return fmt.Errorf("the account's name: %w", err)
	}
	_, err = s.editor(s.UserFile(), false).Edit(ctx, func(file *jsonc.File) (*jsonc.File, error) {
		user := s
		user.Checkout = model.Checkout{}
		c, err := Load(user)
		if err != nil {
			return nil, err
		}
		if taken := c.entry(added.Name); taken != nil {
			return nil, fmt.Errorf("the account %s is already defined at %s: choose another name, or edit that file", added.Name, taken.node.Position())
		}
		if file, err = c.selectAfterAdding(ctx, file, added); err != nil {
			return nil, err
		}
		if file, err = s.fill(file, form, added); err != nil {
			return nil, err
		}
		from, err := s.ownSource(file, false)
		if err != nil {
			return nil, err
		}
		account, err := s.resolve(entry{name: added.Name, from: from, node: from.options.Get(accountsOption).Get(added.Name)})
		if err == nil {
			err = test(c, account)
		}
		if err != nil {
			return nil, fmt.Errorf("not saved: %w", err)
		}
		return file, nil
	})
	return err
}

// selectAfterAdding selects the new account if that is wanted. Otherwise it
// writes down a choice that was only implied, which one more account would undo.
func (c *Config) selectAfterAdding(ctx context.Context, file *jsonc.File, added NewAccount) (*jsonc.File, error) {
	name := added.Name
	if !added.Default {
		if c.selection.option.Exists() || c.selection.name != "" || len(c.accounts) > 1 {
			return file, nil
		}
		if len(c.accounts) == 1 {
			name = c.accounts[0].name
		} else if current, err := c.machineDefault(ctx); err == nil {
			name = current.Name
		}
	}
	return file.Set([]string{accountOption}, quoted(name))
}

func (s Sources) fill(file *jsonc.File, form AccountForm, added NewAccount) (_ *jsonc.File, err error) {
	var names []string
	for _, field := range form.Fields {
		names = append(names, field.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(added.Values)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s accounts have no field %q; %s", form.Title, name, model.Suggest(name, names))
		}
	}
	path := []string{accountsOption, added.Name}
	if slices.Contains(names, providerField) {
		file, err = file.Set(path, []byte("{}"))
	} else {
		file, err = file.Set(append(path, providerField), quoted(form.Provider))
	}
	for i := 0; i < len(form.Fields) && err == nil; i++ {
		field := form.Fields[i]
		text := strings.TrimSpace(added.Values[field.Name])
		if text != "" && field.Secret {
			text, err = s.reference(field, text)
		} else if text == "" && field.Required {
			err = fmt.Errorf("%s accounts need %s. %s", form.Title, field.Name, field.Help)
		}
		if text != "" && err == nil {
			file, err = file.Set(append(path, field.Name), typedValue(text, field.kind))
		}
	}
	return file, err
}

// reference makes a placeholder of a variable's name or a file's path. Other text
// may be the key itself, which is neither stored nor repeated.
func (s Sources) reference(field FormField, text string) (string, error) {
	if placeholder().FindString(text) == text {
		return text, nil
	}
	if name := strings.TrimPrefix(text, "$"); model.IsVariableName(name) && s.Getenv(name) != "" {
		return "{env:" + name + "}", nil
	}
	path := s.localPath(text, s.Checkout.Dir)
	if _, err := os.Stat(path); err == nil {
		return "{file:" + path + "}", nil
	}
	return "", fmt.Errorf("%s must name a variable that is set, or a file that exists: sandbar stores where a key is, never the key", field.Name)
}
