package providers

import (
	"strings"
	"unicode/utf16"

	"sandbar/model"
)

// Workload says what a sandbox is for. Gitterm touches only WorkloadJobs.
type Workload string

// The workloads that sandbar creates.
const (
	WorkloadJobs  Workload = "sandbox"
	WorkloadAgent Workload = "sandbar-agent"
)

// Labels is what a sandbox says about itself at its provider. Providers without
// labels keep only the Workload.
type Labels struct {
	Workload Workload
	Name     string
	Purpose  string
	Session  string
}

// The label keys. All but TokenLabel are Gitterm's.
const (
	AccountLabel   = "gitterm_account"
	WorkloadLabel  = "gitterm_workload"
	TokenLabel     = "sandbar_token"
	NameLabel      = "gitterm_name"
	PurposeLabel   = "gitterm_purpose"
	SessionLabel   = "gitterm_session"
	ExpiresAtLabel = "gitterm_expires_at"

	accountHashLabel = "gitterm_account_hash"
	maxLabelUnits    = 120
)

// LabelSet is a provider's labels, tags or metadata as they are on the wire.
type LabelSet map[string]string

// LabelSet returns the labels for a new sandbox. With a limit above zero it
// keeps only that many, ownership first.
func (s Spec) LabelSet(account string, limit int) LabelSet {
	set := LabelSet{}
	for _, label := range [][2]string{
		{AccountLabel, account},
		{WorkloadLabel, string(s.Workload)},
		{TokenLabel, s.Token},
		{NameLabel, CutLabel(s.Name)},
		{PurposeLabel, CutLabel(s.Purpose)},
		{SessionLabel, CutLabel(s.Session)},
	} {
		if label[1] != "" && (limit == 0 || len(set) < limit) {
			set[label[0]] = label[1]
		}
	}
	return set
}

// CutLabel shortens text to the 120 UTF-16 units that Gitterm keeps.
func CutLabel(text string) string {
	units := 0
	for i, r := range text {
		if units += utf16.RuneLen(r); units > maxLabelUnits {
			return text[:i]
		}
	}
	return text
}

// Describe fills info from the labels, and reports whether they mark a sandbox
// of the account.
func (set LabelSet) Describe(account string, info *Info) bool {
	info.Token = set[TokenLabel]
	info.Labels = Labels{
		Workload: Workload(set[WorkloadLabel]),
		Name:     set[NameLabel],
		Purpose:  set[PurposeLabel],
		Session:  set[SessionLabel],
	}
	owned := set[AccountLabel] == account || set[accountHashLabel] == accountHash(account)
	return owned && (info.Workload == WorkloadJobs || info.Workload == WorkloadAgent)
}

func accountHash(account string) string { return model.HashText(account)[:10] }

// NamePrefix starts the provider-side name of every sandbox of the workload.
func (w Workload) NamePrefix() string {
	if w == WorkloadAgent {
		return "sandbar-agent-"
	}
	return "gitterm-sbx-"
}

// OwnedName returns the name that carries ownership on a provider without labels.
func (s Spec) OwnedName(account string) string {
	return s.Workload.NamePrefix() + accountHash(account) + "-" + s.Token[:8]
}

// DescribeName is Describe for a name made by OwnedName.
func DescribeName(account, name string, info *Info) bool {
	for _, workload := range []Workload{WorkloadJobs, WorkloadAgent} {
		if token, ok := strings.CutPrefix(name, workload.NamePrefix()+accountHash(account)+"-"); ok {
			info.Workload, info.Token = workload, token
			return true
		}
	}
	return false
}
