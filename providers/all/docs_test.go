package all

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"sandbar/model"
	"sandbar/providers"
)

var update = flag.Bool("update", false, "rewrite the capability tables in docs/providers.md")

const (
	page        = "../../docs/providers.md"
	tablesStart = "<!-- These tables are written by `go test ./providers/all -update`. -->\n"
	tablesEnd   = "<!-- End of the generated tables. -->\n"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestCapabilityTablesAreCurrent(t *testing.T) {
	before, rest, _ := strings.Cut(read(t, page), tablesStart)
	got, after, marked := strings.Cut(rest, tablesEnd)
	switch want := table(abilities) + table(limits) + "\n"; {
	case !marked:
		t.Fatal("docs/providers.md lacks the comments around its tables")
	case *update:
		if err := os.WriteFile(page, []byte(before+tablesStart+want+tablesEnd+after), 0o644); err != nil {
			t.Fatal(err)
		}
	case got != want:
		t.Error("docs/providers.md is stale: run go test ./providers/all -update")
	}
}

func TestEveryFieldAndVariableIsDocumented(t *testing.T) {
	for _, definition := range Definitions() {
		_, section, _ := strings.Cut(read(t, page), "\n## "+definition.Title)
		section, _, _ = strings.Cut(section, "\n## ")
		if definition.Capabilities(providers.Account{}).OnThisMachine {
			section = read(t, "../../docs/local.md")
		}
		names := []string{definition.KeyVariable}
		for _, field := range definition.Fields {
			names = append(names, field.Name, field.Variable)
		}
		for _, name := range names {
			if name != "" && !strings.Contains(section, "`"+name+"`") {
				t.Errorf("the docs of %s do not mention %s", definition.Name, name)
			}
		}
	}
}

type cell struct{ heading, text string }

func table(row func(providers.Capabilities) []cell) string {
	var text strings.Builder
	for i, definition := range Definitions() {
		head, rule, line := "\n| Provider |", "|---|", "| `"+definition.Name+"` |"
		for _, c := range row(definition.Capabilities(providers.Account{})) {
			head, rule, line = head+" "+c.heading+" |", rule+"---|", line+" "+c.text+" |"
		}
		if i == 0 {
			fmt.Fprintf(&text, "%s\n%s\n", head, rule)
		}
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

func abilities(c providers.Capabilities) []cell {
	return []cell{
		{"At the deadline", map[providers.Expiry]string{
			providers.ExpiryHard: "deleted" + when(c.PausesAtDeadline, " or paused"), providers.ExpiryArchive: "archived",
			providers.ExpiryIdle: "pauses once idle", providers.ExpiryNone: "runs on",
		}[c.Expiry]},
		{"Longest life", duration(c.MaxLifetime)},
		{"Extend", yesNo(c.Extends)},
		{"A pause keeps", map[providers.PauseKind]string{
			providers.PauseNone: "no pause", providers.PauseKeepsAll: "files, processes",
			providers.PauseKeepsFiles: "files", providers.PauseLosesFiles: "nothing",
		}[c.Pause]},
		{"Snapshots", yesNo(c.Snapshots != providers.SnapshotsNone) + when(c.Snapshots == providers.SnapshotsStop, ", ending the sandbox")},
		{"Previews", strings.Replace(string(c.Previews), string(providers.PreviewsEither), "private or public", 1)},
		{"Shell", yesNo(c.Terminal)},
		{"Resource settings", yesNo(c.Resources)},
		{"CPU and memory use", yesNo(c.Usage)},
	}
}

func limits(c providers.Capabilities) []cell {
	ports := fmt.Sprintf("%d-%d", max(c.MinPort, 1), cmp.Or(c.MaxPort, 65535))
	for i, port := range c.ReservedPorts {
		ports += "," + when(i == 0, " not") + fmt.Sprint(" ", port)
	}
	return []cell{
		{"Home", "`" + c.Home + "`"},
		{"Ports", ports},
		{"Secrets", map[providers.SecretChannel]string{
			providers.SecretsRefused: "refused", providers.SecretsInEnv: "as variables", providers.SecretsInFile: "by file",
		}[c.Secrets]},
		{"Input", cmp.Or(when(c.StreamsInput, "streamed"), "by file")},
		{"Output", cmp.Or(when(c.StreamsOutput, "streamed"), "whole") + when(c.TextOutput, ", as text") + when(c.MaxOutput > 0, ", "+size(c.MaxOutput))},
		{"Longest call", duration(c.MaxCall)},
		{"Largest write", size(c.MaxWrite)},
		{"Largest read", size(c.MaxRead)},
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func yesNo(yes bool) string { return cmp.Or(when(yes, "yes"), "no") }

func duration(d time.Duration) string {
	return cmp.Or(when(d == 0, "-"), when(d < 2*time.Minute, fmt.Sprint(d.Seconds(), "s")), strings.TrimSuffix(model.ShortDuration(d), "00m"))
}

func size(bytes int) string { return cmp.Or(when(bytes == 0, "-"), humanize.IBytes(uint64(bytes))) }
