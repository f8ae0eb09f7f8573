package providers

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"sandbar/model"
)

// Definition introduces an adapter to the rest of sandbar.
type Definition struct {
	// Name is the value of an account's provider field.
	Name string
	// Title is the vendor's name, as in "billed by E2B".
	Title string
	// Mode is Managed for the one adapter that goes through Gitterm. That one
	// serves every managed account, whatever its provider field says.
	Mode model.Mode
	// KeyVariable is the environment variable in which the vendor's own tools
	// look for the key. It is empty for an adapter that takes no apiKey.
	KeyVariable string
	// Fields are the account's fields, beside provider and apiKey.
	Fields []Field
	// Capabilities does no I/O, and accepts an account that holds only Provider.
	Capabilities func(Account) Capabilities
	// Open validates the account and makes no request.
	Open func(Account) (Provider, error)
	// Diagnose, for a provider on this machine, lists what stands in its way.
	Diagnose func(context.Context, Account) []Obstacle
	// Credential, when set, returns what decides which sandboxes the account can
	// see, where that is more than its key and required fields: a saved login, an
	// engine's address. Only a salted hash of it is stored.
	Credential func(Account) model.Secret
	// Login, when set, signs the user in and saves the login. It calls show once
	// with what the user must do in a browser.
	Login func(ctx context.Context, host Host, server string, show func(LoginPrompt)) (LoginResult, error)
}

// LoginPrompt is a code for the user to enter at an address.
type LoginPrompt struct {
	Code, URL string
}

// LoginResult says who signed in where, and which file holds the login.
type LoginResult struct {
	User   string `json:"user"`
	Server string `json:"server"`
	File   string `json:"file"`
}

// Obstacle is something that keeps a provider from working, or from working fully.
type Obstacle struct {
	Problem string `json:"problem"`
	// Fix is the exact command or step that removes the problem.
	Fix string `json:"fix"`
	// Fatal means that no sandbox can be made.
	Fatal bool `json:"fatal"`
}

// Field describes one account field, for validation, forms, schema and docs.
type Field struct {
	Name     string
	Kind     FieldKind
	Help     string
	Required bool
	// Choices, when set, are the only values of a StringField.
	Choices []string
	// Fields are the members of an ObjectField.
	Fields []Field
	// Variable is an environment variable that supplies the field for an account
	// that is made from KeyVariable alone.
	Variable string
}

// FieldKind is the type of a field's value.
type FieldKind string

// The kinds of field. A SecretField is a string that is never shown.
const (
	StringField      FieldKind = "string"
	SecretField      FieldKind = "secret"
	BoolField        FieldKind = "boolean"
	IntegerField     FieldKind = "integer"
	NumberField      FieldKind = "number"
	IntegerListField FieldKind = "integers"
	StringListField  FieldKind = "strings"
	ObjectField      FieldKind = "object"
)

// UnboundedLifetimeField is declared by adapters whose Expiry is not Bounded.
// The engine refuses to create unless it is true.
var UnboundedLifetimeField = Field{
	Name: "allowUnboundedLifetime",
	Kind: BoolField,
	Help: "Accept that a forgotten sandbox runs and bills until it is destroyed.",
}

// Account is everything that an adapter is opened with.
type Account struct {
	Name     string
	Mode     model.Mode
	Provider string
	Key      model.Secret
	// Options is a JSON object of the fields that the Definition declares, with
	// placeholders expanded. It may hold secrets.
	Options jsontext.Value
	Host    Host
}

// Host is what an adapter may know of the machine that sandbar runs on.
type Host struct {
	// Getenv replaces os.Getenv, so that tests can point at an emulator.
	Getenv func(name string) string
	// Home is the user's home folder.
	Home string
	// StateDir is sandbar's private state folder.
	StateDir string
}

// Decode reads Options into an adapter's own struct, over its defaults.
func Decode[T any](account Account, options *T) error {
	if len(account.Options) == 0 {
		return nil
	}
	if err := json.Unmarshal(account.Options, options); err != nil {
		return fmt.Errorf("account %s: %w", account.Name, err)
	}
	return nil
}

// Catalog is a list of adapters.
type Catalog []Definition

// Find returns the adapter that serves accounts of that mode and provider.
func (c Catalog) Find(mode model.Mode, provider string) (Definition, bool) {
	for _, definition := range c {
		if definition.Mode == mode && (mode == model.Managed || definition.Name == provider) {
			return definition, true
		}
	}
	return Definition{}, false
}
