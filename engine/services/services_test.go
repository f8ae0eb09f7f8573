package services

import (
	"errors"
	"strings"
	"testing"

	"sandbar/model"
)

func TestInstallAdvice(t *testing.T) {
	for reply, want := range map[string]string{
		"desktop missing apt-get 1000 Xvfb novnc":   "sudo apt-get update && sudo apt-get install -y xvfb novnc",
		"desktop missing dnf 0 perl Xvfb fluxbox":   "dnf install -y xorg-x11-server-Xvfb fluxbox perl xterm",
		"desktop missing dnf 0 x11vnc ;reboot $(x)": "dnf install -y x11vnc",
	} {
		missing, ok := errors.AsType[*Missing](outcomeOf("terminal running\n"+reply+"\n", model.Desktop))
		if !ok {
			t.Fatalf("%q names nothing missing", reply)
		}
		if system, home := missing.Install(); system != want || home != "" {
			t.Errorf("%q: got %q and %q, want %q", reply, system, home, want)
		}
	}
}

func FuzzOutcome(f *testing.F) {
	for _, seed := range []string{"", "terminal running\n", "terminal failed port 1: \x1b[2J", "terminal missing apt-get 0 ttyd", "terminal missing"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		switch err := outcomeOf(reply, model.Terminal); {
		case err == nil && !strings.Contains(reply, "running"):
			t.Error("taken for running")
		case err != nil && strings.ContainsAny(err.Error(), "\x1b\n"):
			t.Errorf("control codes in %q", err)
		}
	})
}
