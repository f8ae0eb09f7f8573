package setup

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// The files of variables. No error about one quotes it.
const (
	envFile        = "env"
	secretFile     = "env.secret"
	secretYAMLFile = "env.secret.yaml"

	maxVariableFile = 96 << 10
)

func (setup *Setup) readVariables(folders []string) error {
	for _, kind := range []struct {
		name string
		read func(path, text string) error
	}{{envFile, setup.readEnv}, {secretFile, setup.readSecretLines}, {secretYAMLFile, setup.readSecretYAML}} {
		for _, folder := range folders {
			path := filepath.Join(folder, kind.name)
			text, err := jsonc.ReadText(path, maxVariableFile)
			switch {
			case jsonc.Missing(err):
				continue
			case err == nil && (!utf8.Valid(text) || slices.Contains(text, 0)):
				err = fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", path)
			case err == nil:
				err = kind.read(path, string(text))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// assignments calls take for each NAME=value. There is no quoting or expansion.
func (setup *Setup) assignments(path, text string, take func(position, name, value string) error) error {
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		position := fmt.Sprintf("%s:%d", path, i+1)
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, assigns := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if name = strings.TrimSpace(name); !assigns {
			setup.warn("%s is left out: it is not NAME=value", position)
		} else if !model.IsVariableName(name) {
			return fmt.Errorf("%s: what comes before = is not a variable's name: use letters, digits and _", position)
		} else if err := take(position, name, strings.TrimSpace(value)); err != nil {
			return err
		}
	}
	return nil
}

func (setup *Setup) warnOfShellSyntax(position, value string) {
	if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
		setup.warn("%s: this format has no quoting, so the quotes are part of the value", position)
	} else if strings.Contains(value, " #") {
		setup.warn("%s: a comment needs a line of its own, so what follows # is part of the value", position)
	}
}

func (setup *Setup) readEnv(path, text string) error {
	return setup.assignments(path, text, func(position, name, value string) error {
		setup.warnOfShellSyntax(position, value)
		setup.forget(name)
		setup.Env = append(setup.Env, model.Variable{Name: name, Value: model.Secret(value)})
		return nil
	})
}

func (setup *Setup) forget(name string) {
	setup.Env = slices.DeleteFunc(setup.Env, func(old model.Variable) bool { return old.Name == name })
	setup.Secrets = slices.DeleteFunc(setup.Secrets, func(old providers.GuardedSecret) bool { return old.Name == name })
}

func (setup *Setup) readSecretLines(path, text string) error {
	return setup.assignments(path, text, func(position, name, value string) error {
		secret, host, found := strings.CutLast(value, "@")
		if !found {
			// The line may be the rest of a value, so not even its name is shown.
			setup.warn("%s is left out: it names no host, as in NAME=value@api.example.com", position)
			return nil
		}
		setup.warnOfShellSyntax(position, value)
		return setup.addSecret(position, name, secret, []string{host})
	})
}

func (setup *Setup) addSecret(position, name, value string, hosts []string) error {
	for i, host := range hosts {
		if hosts[i] = strings.ToLower(strings.TrimSpace(host)); hosts[i] != providers.AnyHost && !providers.IsHostPattern(hosts[i]) {
			return fmt.Errorf("%s: a host of %s is not a name such as api.example.com or *.example.com, with no scheme, port, path, quotes or comment", position, name)
		}
	}
	setup.forget(name)
	setup.Secrets = append(setup.Secrets, providers.GuardedSecret{Name: name, Value: model.Secret(value), Hosts: hosts})
	return nil
}

func (setup *Setup) readSecretYAML(path, text string) error {
	top, err := parseDocument(path, []byte(text))
	if err != nil {
		return err
	}
	entries, _ := top.Members() // Parsing has checked them.
	for _, entry := range entries {
		if err := setup.readSecretEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

func (setup *Setup) readSecretEntry(entry jsonc.Node) error {
	const anyHost = "allow_any_host_dangerous"
	fields, err := entry.Members()
	if err != nil || !model.IsVariableName(entry.Key) || !entry.Get("value").Exists() || slices.ContainsFunc(fields, func(field jsonc.Node) bool {
		return !slices.Contains([]string{"value", "host", "hosts", anyHost}, field.Key)
	}) {
		return fmt.Errorf("%s: an entry is a variable's name with value, and host, hosts or %s, each once", entry.Position(), anyHost)
	}
	value, err := scalar(entry.Get("value"))
	if err != nil {
		return err
	}
	var hosts []string
	for _, field := range []jsonc.Node{entry.Get("host"), entry.Get("hosts")} {
		named, err := field.Texts()
		if one, single := scalar(field); single == nil {
			named, err = strings.Fields(one), nil
		}
		if err != nil {
			return err
		}
		hosts = append(hosts, named...)
	}
	anywhere, err := truth(entry.Get(anyHost))
	switch {
	case err != nil:
		return err
	case len(hosts) == 0 && anywhere:
		hosts = []string{providers.AnyHost}
	case len(hosts) == 0:
		setup.warn("%s: %s is left out: it names no host", entry.Position(), entry.Key)
		return nil
	}
	return setup.addSecret(entry.Position(), entry.Key, value, hosts)
}
