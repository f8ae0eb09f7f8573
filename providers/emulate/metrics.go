package emulate

import (
	"context"
	"time"
)

// Metrics is one sample of usage, in the form that E2B and Daytona share.
type Metrics struct {
	Timestamp     time.Time `json:"timestamp"`
	TimestampUnix int64     `json:"timestampUnix"`
	CPUCount      int       `json:"cpuCount"`
	CPUUsedPct    float64   `json:"cpuUsedPct"`
	MemUsed       int64     `json:"memUsed"`
	MemTotal      int64     `json:"memTotal"`
	MemCache      int64     `json:"memCache"`
	DiskUsed      int64     `json:"diskUsed"`
	DiskTotal     int64     `json:"diskTotal"`
}

// Metrics measures a sandbox that is said to have that size.
func (b *Box[T]) Metrics(ctx context.Context, cpus int, memoryBytes int64) (Metrics, error) {
	usage, err := b.Usage(ctx)
	now := time.Now()
	return Metrics{
		Timestamp: now, TimestampUnix: now.Unix(), CPUCount: cpus, CPUUsedPct: usage.CPUPercent / float64(cpus),
		MemUsed: usage.MemoryBytes, MemTotal: memoryBytes,
	}, err
}
