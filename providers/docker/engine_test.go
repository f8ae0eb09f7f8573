package docker_test

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	moby "github.com/moby/moby/client"

	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/docker"
	"sandbar/providers/providertest"
)

func accountAt(t *testing.T, address, image string) providers.Account {
	return providers.Account{
		Name: "test-" + model.RandomHex(8), Mode: model.Direct, Provider: "docker",
		Options: jsontext.Value(fmt.Sprintf(`{"image":%q,"network":"none"}`, image)),
		Host:    providers.Host{Home: t.TempDir(), Getenv: func(name string) string { return map[string]string{"DOCKER_HOST": address}[name] }},
	}
}

func realAccount(t *testing.T) providers.Account {
	t.Parallel()
	return accountAt(t, testenv.Variable(t, "SANDBAR_TEST_DOCKER_HOST"), testenv.Variable(t, "SANDBAR_TEST_DOCKER_IMAGE"))
}

func clientOf(t *testing.T, account providers.Account) *providers.Client {
	adapter, err := docker.Definition.Open(account)
	testenv.Check(t, err)
	return providers.NewClient(adapter, docker.Definition.Capabilities(account))
}

func create(t *testing.T, client *providers.Client, spec providers.Spec) string {
	spec.Token, spec.Workload = model.RandomHex(12), providers.WorkloadJobs
	info, err := client.Create(t.Context(), spec)
	t.Cleanup(func() { _ = client.Destroy(context.Background(), info.ID) })
	testenv.Check(t, err)
	return info.ID
}

func sh(t *testing.T, client *providers.Client, id string, cmd providers.Command) string {
	t.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if code, err := client.Run(t.Context(), id, cmd); code != 0 || err != nil {
		t.Fatalf("%s: exit %d, %v: %s", cmd.Script, code, err, &out)
	}
	return out.String()
}

func awaitRemoval(t *testing.T, client *providers.Client, id string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if _, err := client.Get(t.Context(), id); errors.Is(err, providers.ErrNotFound) {
			return
		}
	}
	t.Fatal("the container outlived its deadline")
}

func TestConformance(t *testing.T) {
	account := realAccount(t)
	if obstacles := docker.Definition.Diagnose(t.Context(), account); obstacles != nil {
		t.Fatalf("%+v", obstacles)
	}
	providertest.Run(t, providertest.Target{Definition: docker.Definition, Account: account})
}

func TestContainerEndsItselfUnlessPaused(t *testing.T) {
	client := clientOf(t, realAccount(t))
	const lifetime = 8 * time.Second
	paused := create(t, client, providers.Spec{Lifetime: lifetime})
	testenv.Check(t, client.Pause(t.Context(), paused))
	// This one ends later, which shows that the first one's deadline has passed.
	awaitRemoval(t, client, create(t, client, providers.Spec{Lifetime: lifetime}))

	testenv.Check(t, client.Resume(t.Context(), paused, time.Hour))
	sh(t, client, paused, providers.Command{Script: "sleep 1"})
	testenv.Check(t, client.Extend(t.Context(), paused, time.Now().Add(2*time.Second)))
	awaitRemoval(t, client, paused)
}

func TestContainerWithoutDeadlineOutlastsAStop(t *testing.T) {
	client := clientOf(t, realAccount(t))
	id := create(t, client, providers.Spec{})
	sh(t, client, id, providers.Command{Script: "touch /root/work"})
	engine, err := moby.New(moby.WithHost(testenv.Variable(t, "SANDBAR_TEST_DOCKER_HOST")))
	testenv.Check(t, err)
	defer engine.Close()
	_, err = engine.ContainerStop(t.Context(), id, moby.ContainerStopOptions{})
	testenv.Check(t, err)
	if info, err := client.Get(t.Context(), id); err != nil || info.State != model.Paused {
		t.Fatalf("a stopped container is %+v, %v", info, err)
	}
	testenv.Check(t, client.Resume(t.Context(), id, time.Hour))
	sh(t, client, id, providers.Command{Script: "test -e /root/work"})
	if info, err := client.Get(t.Context(), id); err != nil || !info.ExpiresAt.IsZero() {
		t.Errorf("it resumed as %+v, %v", info, err)
	}
}

func TestStreams(t *testing.T) {
	client := clientOf(t, realAccount(t))
	id := create(t, client, providers.Spec{Lifetime: time.Hour})
	for _, keys := range []string{"\x10\x11", "a\x1e"} {
		got := sh(t, client, id, providers.Command{Script: "cat", Stdin: iotest.OneByteReader(strings.NewReader(keys))})
		if got != keys {
			t.Errorf("the input %q arrived as %q", keys, got)
		}
	}

	broken := errors.New("input broke off")
	_, err := client.Run(t.Context(), id, providers.Command{
		Script: "cat; touch /complete", Stdin: iotest.ErrReader(broken), Stdout: io.Discard, Stderr: io.Discard,
	})
	if !errors.Is(err, broken) {
		t.Errorf("run gave %v", err)
	}
	sh(t, client, id, providers.Command{Script: "test ! -e /complete"})

	endpoint, err := client.Port(t.Context(), id, 3000, providers.Private)
	testenv.Check(t, err)
	if _, err := endpoint.Dial(t.Context()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("with nothing listening, dialling gave %v", err)
	}
}

func TestSnapshotKeepsNoSecretAndSparesItsSandboxes(t *testing.T) {
	client := clientOf(t, realAccount(t))
	id := create(t, client, providers.Spec{Lifetime: time.Hour, Purpose: "first"})
	sh(t, client, id, providers.Command{Script: "touch /usr/local/installed", Env: []model.Variable{{Name: "TOKEN", Value: "hunter2"}}})
	snapshot, err := client.SaveSnapshot(t.Context(), id, "test")
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, client.DeleteSnapshot(context.Background(), snapshot)) })

	restored := create(t, client, providers.Spec{Lifetime: time.Hour, Snapshot: snapshot})
	if err := client.DeleteSnapshot(t.Context(), snapshot); err == nil || !strings.Contains(err.Error(), "destroy that first") {
		t.Errorf("deleting a snapshot in use gave %v", err)
	}
	if env := sh(t, client, restored, providers.Command{Script: "test -e /usr/local/installed && env"}); strings.Contains(env, "hunter2") {
		t.Error("the secret is in the snapshot")
	}
	if info, err := client.Get(t.Context(), restored); err != nil || info.Purpose != "" {
		t.Errorf("labels were inherited: %+v, %v", info, err)
	}
}
