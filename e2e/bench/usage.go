package bench

// What Linux says of a process and of the machine.

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// ticksPerSecond is USER_HZ, which Linux fixes for user space on amd64 and arm64.
const ticksPerSecond = 100

type usage struct {
	cpu                  float64
	residentMiB, peakMiB float64
	threads              int
}

func usageOf(pid int) (usage, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return usage{}, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return usage{}, err
	}
	return parseUsage(string(stat), string(status))
}

func parseUsage(stat, status string) (usage, error) {
	// The command's name, in brackets, may itself hold spaces and brackets.
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) < 13 || field(status, "VmHWM") == "" {
		return usage{}, fmt.Errorf("the process has ended: %s", stat)
	}
	return usage{
		cpu:         (number(fields[11]) + number(fields[12])) / ticksPerSecond,
		residentMiB: number(field(status, "VmRSS")) / 1024,
		peakMiB:     number(field(status, "VmHWM")) / 1024,
		threads:     int(number(field(status, "Threads"))),
	}, nil
}

func sockets(pid int) (count int) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, "socket:") {
			count++
		}
	}
	return count
}

// Hardware describes this machine.
func Hardware() string {
	cpus, _ := os.ReadFile("/proc/cpuinfo")
	memory, _ := os.ReadFile("/proc/meminfo")
	return fmt.Sprintf("%d cores (%s), %.0f GiB, %s/%s", runtime.NumCPU(), field(string(cpus), "model name"),
		number(field(string(memory), "MemTotal"))/(1<<20), runtime.GOOS, runtime.GOARCH)
}

// field returns the value of the first line "name: value".
func field(text, name string) string {
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// number reads the first word.
func number(text string) float64 {
	word, _, _ := strings.Cut(text, " ")
	value, _ := strconv.ParseFloat(word, 64)
	return value
}
