package dashboard

import (
	_ "embed"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"
)

//go:embed crash.sh
var crashScript string

const leaveScreen = ansi.ResetModeMouseButtonEvent + ansi.ResetModeMouseExtSgr + ansi.ResetModeFocusEvent +
	ansi.ResetModeBracketedPaste + ansi.ResetModifyOtherKeys + ansi.ResetModeAltScreenSaveCursor + ansi.ShowCursor

// restoreAfterCrash covers what Bubble Tea cannot recover from: a panic in a
// goroutine that it did not start, or a fatal error. Only another process can act
// then, so a shell waits for the runtime's report. The panel runs without it too.
func restoreAfterCrash(reportFile string) (stop func()) {
	stop = func() {}
	stty := exec.Command("stty", "-g")
	stty.Stdin = os.Stdin
	modes, err := stty.Output()
	if err != nil {
		return stop
	}
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return stop
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	// With next to no buffer, the dying process waits until the terminal is restored.
	_ = syscall.SetsockoptInt(ends[0], syscall.SOL_SOCKET, syscall.SO_SNDBUF, 1)
	ours, theirs := os.NewFile(uintptr(ends[0]), "crash report"), os.NewFile(uintptr(ends[1]), "crash report")
	defer ours.Close()
	defer theirs.Close()
	waiter := exec.Command("sh", "-c", crashScript, "sandbar-crash", strings.TrimSpace(string(modes)), leaveScreen, reportFile)
	waiter.Stdin = theirs
	if waiter.Start() != nil {
		return stop
	}
	_ = debug.SetCrashOutput(ours, debug.CrashOptions{})
	return func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_, _ = waiter.Process.Kill(), waiter.Wait()
	}
}
