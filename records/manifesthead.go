package records

import (
	"encoding/json/jsontext"
	"os"
	"path/filepath"
)

// ManifestHead returns the commit that a manifest names, or "". It reads no further
// than that member, which comes before the list of files.
func (s *Store) ManifestHead(id, root string) string {
	file, err := os.Open(filepath.Join(s.manifestDir(), manifestName(id, root)))
	if err != nil {
		return ""
	}
	defer file.Close()
	decoder := jsontext.NewDecoder(file, jsontext.AllowInvalidUTF8(true))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return ""
		}
		if _, count := decoder.StackIndex(decoder.StackDepth()); count%2 == 0 && decoder.StackPointer() == "/head" {
			if token.Kind() != '"' {
				return ""
			}
			return token.String()
		}
	}
}
