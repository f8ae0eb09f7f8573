package remote

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sandbar/model"
	"sandbar/providers"
)

//go:embed unseal.sh
var unsealScript string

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
// them. Otherwise it moves them to a file, encrypted under a key that only the
// script has. So the file of a client that dies here tells nothing, and neither
// does the script once the file is gone.
func (b Box) placeSecrets(ctx context.Context, text *string, secrets *[]model.Variable) error {
	if err := b.CheckSecrets(*secrets); err != nil {
		return err
	}
	if len(*secrets) == 0 || b.Client.Capabilities.Secrets == providers.SecretsInEnv {
		return nil
	}
	file, key := b.newScratch()+".sealed", model.RandomHex(64)
	if err := b.writeFile(ctx, file, seal(*secrets, key)); err != nil {
		return fmt.Errorf("send the secrets: %w", err)
	}
	*text, *secrets = Call(unsealScript, file, key, strconv.Itoa(repeatedCode))+*text, nil
	return nil
}

// seal encrypts with SHA-512 in counter mode, since a sandbox is sure to have
// sha512sum and no cipher. A key serves once. Each block is a line of decimal bytes,
// and gzip's checksum keeps a damaged file from being run.
func seal(secrets []model.Variable, key string) (sealed []byte) {
	var plain bytes.Buffer
	exports := gzip.NewWriter(&plain)
	for _, secret := range secrets {
		_, _ = fmt.Fprintf(exports, "export %s=%s\n", secret.Name, model.Quote(secret.Value.Reveal()))
	}
	_ = exports.Close()
	for block := 0; plain.Len() > 0; block++ {
		pad := sha512.Sum512([]byte(key + strconv.Itoa(block)))
		for i, b := range plain.Next(len(pad)) {
			sealed = fmt.Appendf(sealed, "%d ", b^pad[i])
		}
		sealed = append(sealed, '\n')
	}
	return sealed
}
