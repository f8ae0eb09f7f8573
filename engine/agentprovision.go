package engine

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/engine/agents"
	"sandbar/engine/agents/setup"
	"sandbar/engine/approval"
	"sandbar/engine/mirror"
	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/records"
)

// provisioned is what has been laid over one sandbox's home.
type provisioned struct {
	Digest string       `json:"digest"`
	Files  []model.File `json:"files"`
	// DropIns are all that were ever copied from the agent's own setup.
	DropIns []string `json:"dropIns"`
	Merged  bool     `json:"merged"`
}

func (e *Engine) provisioned(ref model.Ref) records.Document[provisioned] {
	return records.Document[provisioned](filepath.Join(e.paths.SandboxState(ref), "provisioned.json"))
}

func sortedSet(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// agentSupply is the files for a sandbox's home, as scanned.
type agentSupply struct {
	options source.Options
	tree    *source.Tree
	// news are the user's files that the home has not had in that version.
	news []setup.File
}

func (s *agentStart) scanSupply(ctx context.Context, row model.Row) (*agentSupply, error) {
	files := make(map[string]string, len(s.setup.Files))
	generated := map[string][]byte{}
	for name, content := range agents.Kit() {
		generated[path.Join(agents.KitDir, name)] = content
	}
	for _, file := range s.setup.Files {
		if files[file.Target] = file.Source; file.Origin == setup.Merge {
			generated[file.Target] = s.setup.Merged
		}
	}
	for target, content := range generated {
		files[target] = s.place.path("generated", target)
		if old, err := os.ReadFile(files[target]); err != nil || !bytes.Equal(old, content) {
			if err := records.WriteFile(files[target], content); err != nil {
				return nil, err
			}
		}
	}
	supply := &agentSupply{options: source.Options{
		Files: files, CacheDir: filepath.Join(s.paths.Cache, "agents", filepath.Base(string(s.place))),
		MaxBytes: int64(s.plan.cfg.MaxSourceMiB) << 20, Getenv: s.getenv,
	}}
	var err error
	if supply.tree, err = source.Scan(ctx, supply.options); err != nil {
		return nil, fmt.Errorf("read the agent's setup: %w", err)
	}
	s.background.Go(func() { _ = supply.tree.Remember(s.open) })
	var sent provisioned
	if row.Sandbox != nil && row.Note.Agent.Shape == s.plan.agent.Shape {
		sent, _, err = s.provisioned(row.Ref).Read()
	}
	for _, file := range s.setup.Files {
		if model.VersionAt(sent.Files, file.Target) != model.VersionAt(supply.tree.Files, file.Target) {
			supply.news = append(supply.news, file)
		}
	}
	return supply, err
}

// approveSupply asks before a credential leaves this machine, and before a secret's
// value goes where its hosts cannot be enforced.
func (s *agentStart) approveSupply(ctx context.Context, supply *agentSupply) error {
	acct := s.plan.acct
	var resources, files, configs, secrets []string
	for _, file := range supply.news {
		switch {
		case acct.caps.OnThisMachine:
		case file.Origin == setup.DropIn || file.Origin == setup.Mapping || slices.Contains(s.setup.Profile.Credentials, file.Target):
			resources, files = append(resources, acct.Name+":"+file.Source), append(files, file.Source)
		default:
			resources, configs = append(resources, acct.Name+":"+s.setup.Profile.ConfigDir()), append(configs, "~/"+file.Target)
		}
	}
	// A long list is cut short, and must not lose the logins.
	slices.SortStableFunc(files, func(a, b string) int {
		return strings.Count(path.Base(b), "auth") - strings.Count(path.Base(a), "auth")
	})
	for _, secret := range s.setup.Secrets {
		if !acct.caps.Proxy {
			hosts := strings.Join(secret.Hosts, ", ")
			resources, secrets = append(resources, acct.Name+":$"+secret.Name), append(secrets, secret.Name+", meant for "+hosts)
		}
	}
	if resources = sortedSet(resources); len(resources) == 0 {
		return nil
	}
	return s.approve(ctx, s.plan.cfg, acct, approval.Request{
		Action: approval.Credentials, Resources: resources, Always: resources,
		Question: fmt.Sprintf("Give these to %s on %s?", s.setup.Profile.Name, acct.Name),
		Details: slices.Concat(
			listed("Your files, which may hold credentials", files),
			listed("Configuration", configs),
			listed("Secrets that anything in the sandbox could read and send to any host", secrets),
		),
	})
}

// provision lays the supply over the home, and returns the password of the agent's server.
func (s *agentStart) provision(ctx context.Context, ref model.Ref, box agents.Sandbox, supply *agentSupply) (model.Secret, error) {
	sent, _, err := s.provisioned(ref).Read()
	if err != nil {
		return "", err
	}
	overlay := mirror.Overlay(box.Box, box.Home())
	next, unwanted := s.nextProvisioned(sent)
	if !box.Client.Capabilities.OnThisMachine {
		if err := s.keepOutOfSnapshots(ref, s.credentialFiles(box, next)...); err != nil {
			return "", err
		}
	}
	// What the sandbox changes stays, as a refreshed login must. The merge and the meter do not.
	var insisted []model.File
	for _, file := range supply.tree.Files {
		if model.Within(file.Path, agents.KitDir) || next.Merged && file.Path == s.setup.Profile.Merged {
			insisted = append(insisted, file)
		}
	}
	altered, err := box.Prepare(ctx, unwanted, insisted)
	if err != nil {
		return "", fmt.Errorf("provision %s: %w", s.setup.Profile.Name, err)
	}
	if sent.Digest != supply.tree.Digest || len(altered) > 0 {
		s.step("provisioning %s", s.setup.Profile.Name)
		base := mirror.Base{Digest: sent.Digest, Files: slices.DeleteFunc(sent.Files, func(file model.File) bool { return slices.Contains(altered, file.Path) })}
		outcome, err := overlay.Publish(ctx, mirror.Publication{
			Base: func() mirror.Base { return base },
			Scan: func(freeze []string) (*source.Tree, error) {
				if supply.options.Freeze = freeze; freeze == nil {
					return supply.tree, nil
				}
				return source.Scan(ctx, supply.options)
			},
		})
		if err == nil {
			// What was set aside may be an older credential.
			err = box.Conceal(ctx, s.privateFiles(), overlay.AsideDir())
		}
		if err != nil {
			return "", fmt.Errorf("provision %s: %w", s.setup.Profile.Name, err)
		}
		next.Digest, next.Files = outcome.Tree.Digest, outcome.Tree.Files
		if err := s.provisioned(ref).Write(next); err != nil {
			return "", err
		}
	}
	return s.serverPassword(ref)
}

// nextProvisioned updates the lists of origins, and says which files must go.
func (s *agentStart) nextProvisioned(sent provisioned) (next provisioned, unwanted []string) {
	unwanted = s.setup.Shadows()
	if s.setup.HostConfig {
		next.DropIns = sent.DropIns
	} else {
		unwanted = append(unwanted, sent.DropIns...)
	}
	if sent.Merged {
		unwanted = append(unwanted, s.setup.Profile.Merged)
	}
	for _, file := range s.setup.Files {
		if file.Origin == setup.DropIn {
			next.DropIns = append(next.DropIns, file.Target)
		}
		next.Merged = next.Merged || file.Origin == setup.Merge
	}
	next.DropIns = sortedSet(next.DropIns)
	return next, slices.DeleteFunc(unwanted, func(target string) bool { return s.setup.Provides(target) || s.setup.Mounted(target) })
}

// credentialFiles are the absolute paths in the sandbox that may hold a credential.
// A sandbox that is restored without them is sent them again.
func (s *agentStart) credentialFiles(box agents.Sandbox, sent provisioned) []string {
	names := slices.Concat(s.setup.Profile.Credentials, sent.DropIns)
	for _, file := range s.setup.Files {
		names = append(names, file.Target)
	}
	for i, name := range names {
		names[i] = path.Join(box.Home(), name)
	}
	return names
}

// privateFiles are those that only their owner may read, as ssh insists of a key.
func (s *agentStart) privateFiles() (targets []string) {
	for _, file := range s.setup.Files {
		if file.Origin == setup.DropIn || file.Origin == setup.Mapping {
			if info, err := os.Stat(file.Source); err == nil && info.Mode()&0o077 == 0 || slices.Contains(s.setup.Profile.Credentials, file.Target) {
				targets = append(targets, file.Target)
			}
		}
	}
	return targets
}

func (e *Engine) serverPasswordFile(ref model.Ref) string {
	return filepath.Join(e.paths.SandboxState(ref), "server-password")
}

// serverPassword is made once for each sandbox, under the agent's lock.
func (e *Engine) serverPassword(ref model.Ref) (model.Secret, error) {
	if password, err := os.ReadFile(e.serverPasswordFile(ref)); err == nil && len(password) > 0 {
		return model.Secret(password), nil
	}
	password := model.RandomHex(32)
	return model.Secret(password), records.WriteFile(e.serverPasswordFile(ref), []byte(password))
}
