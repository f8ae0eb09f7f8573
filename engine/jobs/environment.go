package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sandbar/model"
)

const (
	// shortestRedaction is the length under which text occurs everywhere by chance.
	shortestRedaction = 4
	// maxEnvironment stays under the 128 KiB that Linux allows one variable.
	maxEnvironment = 100 << 10
)

// Variable is one variable of a job.
type Variable struct {
	model.Variable
	// Secret keeps the value off command lines and off the sandbox's disk.
	Secret bool
	// Redact keeps it out of the log too.
	Redact bool
}

// Plain is a variable that anyone may see.
func Plain(name, value string) Variable {
	return Variable{Name: name, Value: model.Secret(value)}
}

// Secret is a variable that only the command may see.
func Secret(variable model.Variable) Variable {
	return Variable{Variable: variable, Secret: true, Redact: true}
}

// Environment is a job's variables. Of two with one name, the later wins.
type Environment []Variable

// Check reports a variable that no shell could be given.
func (e Environment) Check() error {
	size := 0
	for _, v := range e {
		switch size += len(v.Name) + len(v.Value); {
		case !model.IsVariableName(v.Name):
			return fmt.Errorf("%q is not a variable name: use letters, digits and _, and no digit first", v.Name)
		case strings.ContainsRune(v.Value.Reveal(), 0):
			return fmt.Errorf("the value of %s holds a NUL byte, which no variable can", v.Name)
		case size > maxEnvironment:
			return fmt.Errorf("with %s the job's variables are over the limit of %d KiB; sync large values as files", v.Name, maxEnvironment>>10)
		}
	}
	return nil
}

// SecretNames lists the secrets, each once.
func (e Environment) SecretNames() []string {
	names := []string{}
	for _, v := range e {
		if v.Secret && !slices.Contains(names, v.Name) {
			names = append(names, v.Name)
		}
	}
	return names
}

// Redactions are the texts to keep out of the log, longest first: each line of a
// value, so that one is found however its line breaks were printed.
func (e Environment) Redactions() []string {
	var texts []string
	for _, v := range e {
		if !v.Redact {
			continue
		}
		for line := range strings.FieldsFuncSeq(v.Value.Reveal(), func(r rune) bool { return r == '\r' || r == '\n' }) {
			if line = strings.TrimSpace(line); len(line) >= shortestRedaction {
				texts = append(texts, line)
			}
		}
	}
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(texts)
}

// Redact replaces the secrets in text.
func (e Environment) Redact(text string) string {
	var pairs []string
	for _, secret := range e.Redactions() {
		pairs = append(pairs, secret, model.Redacted)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
