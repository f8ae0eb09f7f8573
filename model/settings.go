package model

// Settings are a sandbox's layered settings once resolved, defaults included.
// A zero CPUCores, MemoryMiB, SandboxTimeoutMs or MaxSessionCostUSD is unset.
type Settings struct {
	Environment string `json:"environment,omitzero"`

	TerminalEnabled   bool  `json:"terminalEnabled"`
	CodeServerEnabled bool  `json:"codeServerEnabled"`
	VNCEnabled        bool  `json:"vncEnabled"`
	TerminalPort      int   `json:"terminalPort"`
	CodeServerPort    int   `json:"codeServerPort"`
	VNCPort           int   `json:"vncPort"`
	TunnelPorts       []int `json:"tunnelPorts"`

	MaxSessionCostUSD          float64 `json:"maxSessionCostUsd,omitzero"`
	MaxConcurrentChildSessions int     `json:"maxConcurrentChildSessions"`
	MaxTotalChildSessions      int     `json:"maxTotalChildSessions"`

	CPUCores  float64 `json:"cpuCores,omitzero"`
	MemoryMiB int     `json:"memoryMib,omitzero"`

	SandboxTimeoutMs      int64 `json:"sandboxTimeoutMs,omitzero"`
	FinalSnapshotBufferMs int64 `json:"finalSnapshotBufferMs"`
	// FinalSnapshotAsked means that a layer sets the buffer, which is what gives
	// a job sandbox a final snapshot.
	FinalSnapshotAsked  bool `json:"finalSnapshotAsked,omitzero"`
	BuildTimeoutSeconds int  `json:"buildTimeoutSeconds"`
}

// DefaultSettings returns the settings that apply when no layer sets any.
func DefaultSettings() Settings {
	return Settings{
		TerminalPort:               7680,
		CodeServerPort:             8080,
		VNCPort:                    6080,
		MaxConcurrentChildSessions: 5,
		MaxTotalChildSessions:      15,
		FinalSnapshotBufferMs:      600_000,
		BuildTimeoutSeconds:        1800,
	}
}

// Ports lists the ports of the enabled services, and the tunnel ports.
func (s Settings) Ports() []int {
	var ports []int
	if s.TerminalEnabled {
		ports = append(ports, s.TerminalPort)
	}
	if s.CodeServerEnabled {
		ports = append(ports, s.CodeServerPort)
	}
	if s.VNCEnabled {
		ports = append(ports, s.VNCPort)
	}
	return append(ports, s.TunnelPorts...)
}
