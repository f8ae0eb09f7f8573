package remote

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sandbar/model"
	"sandbar/providers"
)

// ErrNoSecrets means that a provider cannot take secrets safely.
var ErrNoSecrets = errors.New("this provider's only way into a sandbox is a command line, where a secret would be exposed")

// CheckSecrets reports, without a request, why these secrets cannot be sent.
func (b Box) CheckSecrets(secrets []model.Variable) error {
	for _, secret := range secrets {
		switch {
		case !model.IsVariableName(secret.Name):
			return fmt.Errorf("%q is not a variable name: use letters, digits and _, and no digit first", secret.Name)
		case strings.ContainsRune(secret.Value.Reveal(), 0):
			return fmt.Errorf("the value of %s holds a NUL byte, which no variable can", secret.Name)
		case b.Client.Capabilities.Secrets == providers.SecretsRefused:
			return fmt.Errorf("cannot pass %s: %w", secret.Name, ErrNoSecrets)
		}
	}
	return nil
}

// placeSecrets leaves secrets alone where the provider has a private channel for
// them. Otherwise it moves them to a file that the script reads and removes
// first; cleanUp removes it when the script may not have run.
func (b Box) placeSecrets(ctx context.Context, text *string, secrets *[]model.Variable) (cleanUp func(), err error) {
	if err := b.CheckSecrets(*secrets); err != nil {
		return nil, err
	}
	if len(*secrets) == 0 || b.Client.Capabilities.Secrets == providers.SecretsInEnv {
		return func() {}, nil
	}
	var exports strings.Builder
	for _, secret := range *secrets {
		exports.WriteString("export " + secret.Name + "=" + model.Quote(secret.Value.Reveal()) + "\n")
	}
	file := b.newScratch() + ".env"
	remove := "rm -f " + model.Quote(file) + "\n"
	cleanUp = func() { b.tidy(ctx, remove) }
	if err := b.writeFile(ctx, file, []byte(exports.String())); err != nil {
		cleanUp()
		return nil, fmt.Errorf("send the secrets: %w", err)
	}
	// The search is for the file of a client that was killed before it sent its script.
	read := Call(`secrets=$(cat "$1") || exit "$2"
eval "$secrets"; unset secrets
find "${1%/*}" -maxdepth 1 -name '*.env' -mmin +5 -delete 2>/dev/null; set --
`, file, strconv.Itoa(repeatedCode))
	*text, *secrets = read+remove+*text, nil
	return cleanUp, nil
}
