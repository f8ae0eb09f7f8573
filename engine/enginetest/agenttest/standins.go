// Package agenttest lets agents be installed and run with no network: as quick
// stand-ins, or for real from a registry on loopback.
package agenttest

import (
	"cmp"
	_ "embed"
	"os"
	"path/filepath"
)

var (
	//go:embed npm.sh
	npmScript []byte
	//go:embed agent.sh
	agentScript []byte
)

// WriteStandIns fills a folder with an npm that installs a stand-in for any agent. It
// is laid out as a Node distribution, which a local sandbox shares once the returned
// folder is on the PATH.
func WriteStandIns(dir string) (bin string, err error) {
	for name, content := range map[string][]byte{"bin/npm": npmScript, "lib/agent.sh": agentScript, "include/node/node.h": nil, "LICENSE": nil} {
		path := filepath.Join(dir, name)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o755))
	}
	return filepath.Join(dir, "bin"), err
}
