package wire

import "sandbar/providers"

// Metrics is one sample of usage, in the form that E2B and Daytona share.
type Metrics struct {
	CPUCount float64 `json:"cpuCount"`
	// CPUUsedPct is a share of all the CPUs together.
	CPUUsedPct float64 `json:"cpuUsedPct"`
	MemUsed    int64   `json:"memUsed"`
	MemTotal   int64   `json:"memTotal"`
}

// Usage counts each busy CPU as 100 percent.
func (m Metrics) Usage() providers.Usage {
	return providers.Usage{CPUPercent: m.CPUUsedPct * m.CPUCount, MemoryBytes: m.MemUsed, MemoryLimitBytes: m.MemTotal}
}
