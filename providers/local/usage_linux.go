package local

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"sandbar/providers"
)

const (
	sampleTime = 250 * time.Millisecond
	// tick is the unit of times in /proc, on every architecture.
	tick = 10 * time.Millisecond
)

// measure adds up the processes that this namespace's /proc shows.
func measure() providers.Usage {
	start := time.Now()
	before, _ := totals()
	time.Sleep(sampleTime)
	after, memory := totals()
	return providers.Usage{CPUPercent: 100 * max(after-before, 0).Seconds() / time.Since(start).Seconds(), MemoryBytes: memory}
}

func totals() (cpu time.Duration, memory int64) {
	// Positions in /proc/PID/stat, counted from the field after the name.
	const firstTime, lastTime, residentPages = 11, 14, 21
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= residentPages {
			continue
		}
		// The times include reaped children, so that short processes count too.
		for _, field := range fields[firstTime : lastTime+1] {
			ticks, _ := strconv.Atoi(field)
			cpu += time.Duration(ticks) * tick
		}
		pages, _ := strconv.ParseInt(fields[residentPages], 10, 64)
		memory += pages * int64(os.Getpagesize())
	}
	return cpu, memory
}
