package engine

import (
	"strings"
	"testing"
	"time"

	"sandbar/model"
)

func TestASandboxThatIsEndingSaysWhy(t *testing.T) {
	now := time.Now()
	for want, deadline := range map[string]time.Time{"reached the end of its lifetime": now, "is being destroyed": now.Add(time.Hour)} {
		row := model.Row{Sandbox: &model.Sandbox{State: model.Deleting, ExpiresAt: model.At(deadline), UpdatedAt: model.At(now)}}
		if err := goneError(row); !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}
