package jobs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sandbar/model"
)

// ReadEnvFile reads a dotenv file as secrets. Its errors never quote the file.
func ReadEnvFile(path string) (Environment, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist: create it, or take it out of envFiles", path)
	case err != nil:
		return nil, fmt.Errorf("read a file of envFiles: %w", err)
	case info.IsDir() || info.Size() > 2*maxEnvironment:
		return nil, fmt.Errorf("%s is in envFiles, but is not a file of at most %d KiB", path, 2*maxEnvironment>>10)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read a file of envFiles: %w", err)
	}
	env, err := parseEnvFile(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return env, nil
}

var (
	bareComment   = model.Pattern(`(?m)^([ \t]*(?:export[ \t]+)?\w+[ \t]*=)[ \t]+#.*$`)
	secretName    = model.Pattern(`(?i)KEY|TOKEN|SECRET|PASS|PWD|AUTH|CRED|PRIVATE|SALT|SEED|(^|_)(PIN|PW|OTP|CODE)($|_)`)
	ordinaryValue = model.Pattern(`^([a-z]{1,8}|\d{1,5}|v?\d{1,3}(\.\d{1,3}){1,3}|(?i:development|production|staging|localhost|debug|info|warn|warning|error|utf-?8)|` +
		`(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?/?)$`)
)

// dollar stands in for a $ that godotenv must leave alone.
const dollar = "\U0010fffd"

func parseEnvFile(data []byte) (Environment, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 || !utf8.Valid(data) {
		return nil, errors.New("it is not Unicode text; save it as UTF-8")
	}
	// Only ${NAME} is expanded: a bare $ is far more often part of a password.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "${", "${", `\$`, `\$`, "$", dollar).Replace(string(data))
	// godotenv would take the comment in "KEY= # comment" for the value.
	text = bareComment().ReplaceAllString(text, "$1")
	if expandsTooFar(text) {
		return nil, fmt.Errorf("its ${NAME} references come to more than the limit of %d KiB", maxEnvironment>>10)
	}
	values, ok := parseDotenv(text)
	if !ok {
		return nil, fmt.Errorf("line %d is not NAME=value, or its quote is never closed", firstBadLine(text))
	}
	var env Environment
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := strings.ReplaceAll(values[name], dollar, "$")
		variable := Secret(model.Variable{Name: name, Value: model.Secret(value)})
		variable.Redact = !ordinary(name, value)
		env = append(env, variable)
	}
	return env, nil
}

// expandsTooFar estimates the values line by line, since references to references
// can double them on each.
func expandsTooFar(text string) bool {
	sizes, total := map[string]int{}, 0
	for line := range strings.Lines(text) {
		size := len(line)
		for _, reference := range strings.Split(line, "${")[1:] {
			name, _, _ := strings.Cut(reference, "}")
			size, total = size+sizes[name], total+sizes[name]
		}
		if total > 2*maxEnvironment {
			return true
		}
		if end := strings.IndexAny(line, "=:"); end > 0 {
			name := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[:end]), "export "))
			sizes[name] = max(sizes[name], size)
		}
	}
	return false
}

func parseDotenv(text string) (values map[string]string, ok bool) {
	values, err := godotenv.Unmarshal(text + "\n")
	for name := range values {
		if !model.IsVariableName(name) {
			return nil, false
		}
	}
	return values, err == nil
}

// firstBadLine finds the line that begins the first entry that does not parse.
func firstBadLine(text string) int {
	const longestEntry = 200
	lines := strings.SplitAfter(text, "\n")
	start := 0
	for end := 1; end <= min(len(lines), start+longestEntry); end++ {
		if _, ok := parseDotenv(strings.Join(lines[start:end], "")); ok {
			start = end
		}
	}
	return start + 1
}

// ordinary reports a setting such as PORT=3000, whose value a log is full of for
// other reasons. Nothing but a truth value is ordinary under a secret's name.
func ordinary(name, value string) bool {
	if strings.EqualFold(value, "true") || strings.EqualFold(value, "false") {
		return true
	}
	return !secretName().MatchString(name) && ordinaryValue().MatchString(value)
}
