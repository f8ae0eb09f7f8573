package logview

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"sandbar/ui/dashboard/look"
)

// reading is a viewer whose background work is done when the test looks.
type reading struct {
	*Viewer
	t       *testing.T
	path    string
	pending []func() func()
}

const width, height = 21, 5

func read(t *testing.T, content string) *reading {
	r := &reading{t: t, path: filepath.Join(t.TempDir(), "job.log")}
	r.Viewer = New(t.Context(), r.path, true, func(work func() func()) { r.pending = append(r.pending, work) })
	r.write(content)
	r.raw()
	return r
}

func (r *reading) write(more string) {
	file, err := os.OpenFile(r.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		r.t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(more); err != nil {
		r.t.Fatal(err)
	}
	info, _ := file.Stat()
	r.Grown(info.Size())
}

func (r *reading) raw() []string {
	for len(r.pending) > 0 {
		work := r.pending[0]
		r.pending = r.pending[1:]
		work()()
	}
	if n := len(r.window.lines); n > 3*r.reach() || r.Err != nil {
		r.t.Fatalf("%d lines are in memory; error %v", n, r.Err)
	}
	return r.Draw(look.Unknown(), width, height)
}

func (r *reading) shows(want string) {
	r.t.Helper()
	rows := r.raw()
	for i, row := range rows {
		rows[i] = strings.TrimSpace(ansi.Strip(row))
	}
	if got := strings.Join(rows, "|"); got != want {
		r.t.Fatalf("shows %q, not %q", got, want)
	}
}

func numbers(from, to int) string {
	var text strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintln(&text, n)
	}
	return text.String()
}

func rowsOf(from int) string {
	return strings.ReplaceAll(strings.TrimSpace(numbers(from, from+height-1)), "\n", "|")
}

func TestScrollbackHoldsStillWhileTheLogGrows(t *testing.T) {
	r := read(t, numbers(1, 100))
	r.shows(rowsOf(96))
	r.Scroll(-10)
	r.write(numbers(101, 100_000))
	r.shows(rowsOf(86))
	r.Follow()
	r.shows(rowsOf(99_996))
	r.write("half")
	r.shows("99997|99998|99999|100000|half")
	r.write(" and whole\n")
	r.shows("99997|99998|99999|100000|half and whole")
}

func TestEveryLineIsReachedInBothDirections(t *testing.T) {
	const last = 15_005
	r := read(t, numbers(1, last))
	for top := last - 4 - 100; top >= 1; top -= 100 {
		r.Scroll(-100)
		r.shows(rowsOf(top))
	}
	for top := 101; top < last; top += 100 {
		r.Scroll(100)
		r.shows(rowsOf(top))
	}
	if r.Held() {
		t.Error("reaching the end did not resume following")
	}
	r.Top()
	r.shows(rowsOf(1))
}

func TestLinesAreShownAsATerminalWould(t *testing.T) {
	r := read(t, "10%\r50%\r100%\na\tb\n\x1b[31mred\nstill red, and too long\x1b[m\n")
	r.shows("100%|a       b|red|still red, and too l|ong")
	for _, row := range r.raw()[2:] {
		if !strings.Contains(row, "\x1b[31m") {
			t.Errorf("%q has lost its colour", row)
		}
	}
	r.SetWrap(false)
	r.shows("100%|a       b|red|still red, and too …")
	r.Pan(1)
	r.shows("|||and too long")
}

func TestSearchGoesRoundTheWholeLog(t *testing.T) {
	r := read(t, numbers(1, 50)+"a Ne\x1b[1medle\n"+numbers(51, 40_000)+"needle\n"+numbers(1, 50))
	r.Search("needle")
	r.shows("50|▌a Needle|51|52|53")
	r.Next(false)
	r.shows("40000|▌needle|1|2|3")
	r.Next(true)
	r.shows("50|▌a Needle|51|52|53")
	r.Search("NEEDLE")
	if r.shows("50|a Needle|51|52|53"); r.Status() != "no match" {
		t.Errorf("the status is %q", r.Status())
	}
}

func TestMatchesAreCountedAsTheLogGrows(t *testing.T) {
	r := read(t, "a needle\n"+numbers(1, 40_000)+"b needle\n"+numbers(1, 40_000)+"c needle\n"+numbers(1, 50))
	says := func(want string) {
		t.Helper()
		if r.raw(); r.Status() != want {
			t.Fatalf("the status is %q, not %q", r.Status(), want)
		}
	}
	r.Search("needle")
	says("1/3")
	for _, want := range []string{"3/3", "2/3"} {
		r.Next(true)
		says(want)
	}
	r.write("b nee")
	says("2/3")
	r.write("dle")
	says("2/4")
	r.write(", again needle\n")
	says("2/4")
	r.Follow()
	says("4 matches")
	r.Filter("b ")
	says("2 matches")
	r.Search("")
	says("")
}

func TestAFilterFollowsTheLog(t *testing.T) {
	r := read(t, numbers(1, 34_000))
	r.Filter("3333")
	r.shows("33335|33336|33337|33338|33339")
	r.write("x\n33")
	r.shows("33335|33336|33337|33338|33339")
	r.write("33\ny\n")
	r.shows("33336|33337|33338|33339|3333")
	r.Top()
	r.shows("3333|13333|23333|33330|33331")
	r.Filter("")
	r.shows(rowsOf(3333))
}

func TestWhatLooksLikeAnError(t *testing.T) {
	for line, want := range map[string]bool{
		"--- FAIL: TestCart": true, "npm ERR! code 1": true, "TypeError: x is undefined": true, "a.c:1: \x1b[31merror\x1b[m: no": true,
		"not ok 3": true, "10 failed, 0 errors": true, "panic: nil map": true,
		"12 passed, 0 failed": false, "# fail 0": false, "no errors": false, "writing to stderr": false,
	} {
		if failures().matches([]byte(line)) != want {
			t.Errorf("%q: want %t", line, want)
		}
	}
}

// FuzzLines checks that a log splits into the same bounded lines from either end.
func FuzzLines(f *testing.F) {
	f.Add([]byte("a\n\nb"), uint16(1), uint16(0))
	f.Add([]byte("x"), uint16(longLine), uint16(longLine-1))
	f.Add([]byte("abcdefg"), uint16(40_000), uint16(3))
	f.Add([]byte("ab\r\n"), uint16(20_000), uint16(2*longLine))
	f.Fuzz(func(t *testing.T, piece []byte, repeats, lead uint16) {
		log := append(append(bytes.Repeat([]byte("y"), int(lead)), '\n'), bytes.Repeat(piece[:min(len(piece), 8)], int(repeats))...)
		whole := file{bytes.NewReader(log), int64(len(log))}
		ends := func(from, to int64) (ends []int64) {
			if err := whole.scan(t.Context(), from, to, nil, func(line rawLine) bool {
				if len(line.data) > 2*longLine || !bytes.Equal(line.data, log[line.offset:line.end()]) {
					t.Fatalf("a line of %d bytes at %d is wrong", len(line.data), line.offset)
				}
				ends = append(ends, line.end())
				return true
			}); err != nil {
				t.Fatal(err)
			}
			return ends
		}
		forwards, backwards := ends(0, whole.size), ends(whole.size, 0)
		if slices.Reverse(backwards); !slices.Equal(forwards, backwards) || forwards[len(forwards)-1] != whole.size {
			t.Errorf("%d lines forwards, and %d backwards", len(forwards), len(backwards))
		}
	})
}
