package providertest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"sandbar/model/testenv"
	"sandbar/providers/emulate"
)

// isolatedVariable marks the process that Isolate started.
const isolatedVariable = "SANDBAR_TEST_ISOLATED"

// DriveWithSDK runs testdata/sdk.mjs against an emulator, among the npm packages
// installed under the adapter's name. The module finds the account in the
// vendor's variables, and its fields as JSON in FIELDS. It must leave no sandbox.
func DriveWithSDK(t *testing.T, emulator emulate.Emulator) {
	if !Isolate(t) {
		return
	}
	server := emulate.Start(t, emulator)
	account := server.Account(server.URL)
	env := append(account.Environ(), emulator.Definition.KeyVariable+"="+account.Key.Reveal(), "FIELDS="+string(account.Fields))
	Node(t, emulator.Name(), "testdata/sdk.mjs", env...)
	if server.Count() == 0 || len(server.IDs()) > 0 {
		t.Errorf("the SDK made %d requests and left %q", server.Count(), server.IDs())
	}
}

// Node runs an ES module among the npm packages that CI installed under that
// name, with no environment but env, and returns its output. Call it only where
// Isolate returned true, so that a vendor's SDK can reach nothing but loopback.
func Node(t *testing.T, packages, module string, env ...string) string {
	t.Helper()
	if os.Getenv(isolatedVariable) == "" {
		t.Fatal("call Isolate first")
	}
	testenv.Need(t, "node")
	dir := filepath.Join(testenv.Variable(t, "SANDBAR_SDKS"), packages)
	if _, err := os.Stat(dir); err != nil {
		testenv.Missing(t, "the npm packages in "+dir)
	}
	source, err := os.ReadFile(module)
	must(t, "read the module", err)
	var stdout, stderr bytes.Buffer
	node := exec.CommandContext(t.Context(), "node", "--input-type=module")
	node.Dir, node.Env = dir, append([]string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}, env...)
	node.Stdin, node.Stdout, node.Stderr = bytes.NewReader(source), &stdout, &stderr
	if err := node.Run(); err != nil {
		t.Fatalf("%s: %v\n%s%s", module, err, &stdout, &stderr)
	}
	return stdout.String()
}
