package providers

import (
	"encoding/base64"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"sandbar/model"
)

// MaxLineScript is the longest script whose ScriptWord fits, with room to spare,
// in the 128 KiB that Linux allows one argument.
const MaxLineScript = 88 << 10

// ScriptWord returns a shell word that expands to the script. It is valid UTF-8,
// and no more than a third longer than the script even when quoted once more.
func ScriptWord(script string) string {
	const quoteGrowth = 16 // of one ' after two rounds of quoting
	if utf8.ValidString(script) && quoteGrowth*strings.Count(script, "'") <= len(script)/3+32 {
		return model.Quote(script)
	}
	return `"$(printf %s ` + base64.StdEncoding.EncodeToString([]byte(script)) + ` | base64 -d)"`
}

// Line returns a shell line that runs the script with empty input and ends it,
// children included, at its timeout. It is for providers that do neither.
func (c Command) Line() string {
	return fmt.Sprintf("exec timeout -k 3 %.3f sh -c %s </dev/null", c.Timeout.Seconds(), ScriptWord(c.Script))
}

// Outcome reads the exit code of Line. A script may exit with timeout's codes of
// its own accord, so they count only once the time is up.
func (c Command) Outcome(code int, started time.Time) (int, error) {
	if (code == 124 || code == 137) && c.Timeout > 0 && time.Since(started) >= c.Timeout {
		return 0, ErrTimeout
	}
	return code, nil
}
