package dashboard

import (
	"io"
	"testing"

	"sandbar/engine"
	"sandbar/engine/agents"
	"sandbar/engine/enginetest/agenttest"
	"sandbar/model/testenv"
)

func TestAgentsCostIsShownAndItsWorkGuarded(t *testing.T) {
	testenv.Need(t, "node")
	w := onVendor(t, "local")
	bin, err := agenttest.WriteStandIns(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w.Setenv("PATH", bin+":"+w.Getenv("PATH"))
	work := `echo two >>note.txt; mkdir ~/.sandbar/agent/cost; echo 0.42 0 >~/.sandbar/agent/cost/one`
	session, err := w.Open().StartAgent(t.Context(), engine.AgentOptions{Agent: "pi", Mode: agents.Shell, Args: []string{"sh", "-c", work}})
	if err == nil {
		_, err = session.Run(t.Context(), nil, io.Discard)
	}
	if err != nil || session.Close(t.Context()) != nil {
		t.Fatal(err)
	}

	s := open(t, w, Options{}, 120, 30)
	s.see("◆ agent $0.42", "@ attach")
	s.press("$")
	s.see("Model cost so far: $0.42")
	s.press("0", "enter")
	s.see("is not a cost limit")
	s.press(".", "4", "enter")
	s.see("$0.42 of $0.40, limit reached")
	s.idle()
	s.press("d", "y")
	s.see("Not pulled", "note.txt", "[n deny]")
	s.press("n")
	s.see("not approved")
	s.idle()
	s.press(":", "k", "i", "l", "l", "enter")
	s.see("Stopped shop-pi")
}
