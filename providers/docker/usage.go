package docker

import (
	"cmp"
	"context"
	"time"

	"github.com/moby/moby/client"

	"sandbar/providers"
	"sandbar/providers/wire"
)

const sampleTime = 500 * time.Millisecond

type stats struct {
	CPU struct {
		Usage struct {
			Nanoseconds int64 `json:"total_usage"`
		} `json:"cpu_usage"`
	} `json:"cpu_stats"`
	Memory struct {
		Bytes  int64 `json:"usage"`
		Detail struct {
			// The cache that the kernel would give up, by its names in cgroup v1 and v2.
			IdleCacheV1 int64 `json:"total_inactive_file"`
			IdleCacheV2 int64 `json:"inactive_file"`
		} `json:"stats"`
	} `json:"memory_stats"`
}

// Usage implements providers.Meter. It takes both samples itself, since engines
// disagree on the previous one that they report.
func (p *provider) Usage(ctx context.Context, id string) (providers.Usage, error) {
	info, err := p.running(ctx, id)
	if err != nil {
		return providers.Usage{}, err
	}
	before, err := p.sample(ctx, id)
	start := time.Now()
	if err := cmp.Or(err, providers.Sleep(ctx, sampleTime)); err != nil {
		return providers.Usage{}, err
	}
	after, err := p.sample(ctx, id)
	if err != nil {
		return providers.Usage{}, err
	}
	return providers.Usage{
		CPUPercent:       100 * float64(max(after.CPU.Usage.Nanoseconds-before.CPU.Usage.Nanoseconds, 0)) / float64(time.Since(start)),
		MemoryBytes:      max(after.Memory.Bytes-cmp.Or(after.Memory.Detail.IdleCacheV1, after.Memory.Detail.IdleCacheV2), 0),
		MemoryLimitBytes: int64(info.Resources.MemoryMiB) << 20,
	}, nil
}

func (p *provider) sample(ctx context.Context, id string) (stats, error) {
	reply, err := p.engine.ContainerStats(ctx, id, client.ContainerStatsOptions{})
	if err != nil {
		return stats{}, p.explain(ctx, id, err)
	}
	defer reply.Body.Close()
	return wire.Decode[stats](reply.Body)
}
