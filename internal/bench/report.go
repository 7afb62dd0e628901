package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// sample is one timing, with the peak memory of the process that did the work, where that is known.
type sample struct {
	time   time.Duration
	memory int64
}

func (s sample) String() string {
	text := fmt.Sprintf("%.2f s", s.time.Seconds())
	if s.time < time.Second {
		text = fmt.Sprintf("%.4g ms", s.time.Round(10*time.Microsecond).Seconds()*1000)
	}
	if s.memory > 0 {
		text += fmt.Sprintf(", %d MB", s.memory>>20)
	}
	return text
}

// median has the middle time, and the greatest memory.
func median(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
	middle := samples[len(samples)/2]
	for _, s := range samples {
		middle.memory = max(middle.memory, s.memory)
	}
	return middle
}

func timed(work func()) sample {
	start := time.Now()
	work()
	return sample{time: time.Since(start)}
}

// interleave lets the contenders take turns, so that a slow minute hits them all.
func (r *rig) interleave(contenders ...func() sample) []sample {
	return interleave(r.Rounds, contenders...)
}

// interleaveShort takes three times the rounds, for works of a few seconds at most, whose times scatter more.
// The first two rounds can also be slow for whoever goes first, while the server's log and memory grow.
func (r *rig) interleaveShort(contenders ...func() sample) []sample {
	return interleave(3*r.Rounds, contenders...)
}

func interleave(rounds int, contenders ...func() sample) []sample {
	samples := make([][]sample, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			samples[i] = append(samples[i], contender())
		}
	}
	medians := make([]sample, len(contenders))
	for i := range medians {
		medians[i] = median(samples[i])
	}
	return medians
}

func (r *rig) line(work string, ours, theirs any, result, limit string, held bool) {
	verdict := "yes"
	if limit == "" {
		verdict = ""
	} else if !held {
		verdict, r.missed = "**no**", r.missed+1
	}
	fmt.Printf("| %s | %v | %v | %s | %s | %s |\n", work, ours, theirs, result, limit, verdict)
}

// compare prints a ratio of times. A limit of 0 is none.
func (r *rig) compare(work string, ours sample, other string, theirs sample, mostTimes float64, mostMB int64) {
	ratio, limit := float64(ours.time)/float64(theirs.time), ""
	if mostTimes > 0 {
		limit = fmt.Sprintf("%g×", mostTimes)
	}
	if mostMB > 0 {
		limit += fmt.Sprintf(", %d MB", mostMB)
	}
	r.line(work, ours, other+": "+theirs.String(), fmt.Sprintf("%.3g×", ratio), limit, ratio <= mostTimes && (mostMB == 0 || ours.memory>>20 <= mostMB))
}
