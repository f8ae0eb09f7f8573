package config_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"sandbar/engine/config"
	"sandbar/model/testenv"
	"sandbar/providers/all"
)

var update = flag.Bool("update", false, "rewrite docs/config.schema.json")

const docs = "../../docs/"

func TestPublishedSchemaIsCurrent(t *testing.T) {
	const path = docs + "config.schema.json"
	schema := jsontext.Value(testenv.Must(json.Marshal(config.Schema(all.Definitions()))))
	if err := schema.Canonicalize(jsontext.WithIndent("  ")); err != nil {
		t.Fatal(err)
	}
	if schema = append(schema, '\n'); *update {
		if err := os.WriteFile(path, schema, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(testenv.Must(os.ReadFile(path))) != string(schema) {
		t.Error("the schema is stale: run go test ./engine/config -run Schema -update")
	}
}

func validate(text string) error {
	var value any
	if err := json.Unmarshal(testenv.Must(hujson.Standardize([]byte(text))), &value); err != nil {
		return err
	}
	return testenv.Must(config.Schema(all.Definitions()).Resolve(nil)).Validate(value)
}

func TestSchemaRefusesMistakes(t *testing.T) {
	for _, text := range []string{
		`{"exlude": []}`, `{"limits": {"maxSandboxes": 0}}`, `{"settings": {"vncPort": 65536}}`, `{"environments": {"a": {"sandboxTimeoutMs": 1500}}}`,
		`{"accounts": {"a": {"provider": "local", "network": "nome"}}}`, `{"accounts": {"-": {}}}`, `{"permissions": [{"action": "*"}]}`,
	} {
		if validate(text) == nil {
			t.Errorf("the schema accepts %s", text)
		}
	}
}

func TestDocsMatchTheCode(t *testing.T) {
	schema := config.Schema(all.Definitions())
	pages := string(testenv.Must(os.ReadFile(docs+"configuration.md"))) + string(testenv.Must(os.ReadFile(docs+"settings.md")))
	names := config.SettingNames()
	for name, property := range schema.Properties {
		if property.Type != "" {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if !strings.Contains(pages, "`"+name+"`") {
			t.Errorf("%s is not documented", name)
		}
	}
	for _, example := range regexp.MustCompile("(?s)```jsonc\n(.*?)```").FindAllStringSubmatch(pages, -1) {
		m := newMachine(t, userFile, example[1])
		m.Catalog = all.Definitions()
		m.succeeds(validate(example[1]))
		for _, environment := range append(m.load().Environments(), "") {
			testenv.Must(m.load().Settings(environment, capable))
		}
	}
}
