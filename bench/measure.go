package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// race times each contender in turn, round after round, so that a change in the
// machine's load reaches them all, and returns their medians. Before each turn
// it calls prepare, if set, off the clock.
func race(rounds int, prepare func(), contenders ...func()) []time.Duration {
	samples := make([][]time.Duration, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			if prepare != nil {
				prepare()
			}
			samples[i] = append(samples[i], timed(contender))
		}
	}
	medians := make([]time.Duration, len(samples))
	for i := range samples {
		medians[i] = percentile(samples[i], 50)
	}
	return medians
}

func percentile(samples []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)*p/100]
}

const tableHead = "| Work | sandbar | Beside | Ratio | Target |\n|---|---|---|---|---|\n"

// noTarget marks a row that is only reported.
const noTarget = 0

// compare prints a row whose time may be at most that many times the peer's.
func compare(work string, ours time.Duration, peer string, theirs time.Duration, atMost float64) {
	ratio := float64(ours) / float64(theirs)
	target := ""
	if atMost != noTarget {
		target = verdict("at most "+strconv.FormatFloat(atMost, 'g', 3, 64)+"×", ratio <= atMost)
	}
	printRow(work, words(ours), peer+": "+words(theirs), fmt.Sprintf("%.2f×", ratio), target)
}

// bound prints a row whose figure, in the given unit, has a fixed ceiling.
func bound(work string, figure, atMost float64, unit string) {
	amount := func(n float64) string { return strconv.FormatFloat(n, 'g', 3, 64) + unit }
	target := ""
	if atMost != noTarget {
		target = verdict("at most "+amount(atMost), figure <= atMost)
	}
	printRow(work, amount(figure), "", "", target)
}

func verdict(target string, met bool) string {
	if met {
		return target + ": met"
	}
	return target + ": **missed**"
}

func printRow(work, ours, beside, ratio, target string) {
	fmt.Printf("| %s | %s | %s | %s | %s |\n", work, ours, beside, ratio, target)
}

func words(d time.Duration) string {
	switch {
	case d >= time.Second:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case d >= 20*time.Millisecond:
		return fmt.Sprintf("%.0f ms", milliseconds(d))
	}
	return fmt.Sprintf("%.1f ms", milliseconds(d))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
