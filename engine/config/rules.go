package config

import (
	"fmt"
	"slices"
	"strconv"
)

// reservedPorts belong to the VNC server and the terminal behind their proxies.
var reservedPorts = []int{5900, 7681}

func (r *resolution) checkChildren() {
	if r.MaxConcurrentChildSessions > r.MaxTotalChildSessions {
		r.conflict("the limit on concurrent children may not exceed the total",
			r.cite(concurrent, strconv.Itoa(r.MaxConcurrentChildSessions)), r.cite(total, strconv.Itoa(r.MaxTotalChildSessions)))
	}
}

func (r *resolution) checkBuffer() {
	if r.SandboxTimeoutMs > 0 && r.FinalSnapshotBufferMs >= r.SandboxTimeoutMs {
		r.conflict("the final snapshot buffer must be shorter than the session timeout",
			r.cite(buffer, exactDuration(r.FinalSnapshotBufferMs)), r.cite(timeout, exactDuration(r.SandboxTimeoutMs)))
	}
}

// checkPorts counts a service's port whether the service is on or not, so that
// switching it on later cannot cause a conflict.
func (r *resolution) checkPorts() {
	taken := map[int]string{}
	claim := func(name string, port int) {
		cited := r.cite(name, strconv.Itoa(port))
		if slices.Contains(reservedPorts, port) {
			r.problems = append(r.problems, fmt.Errorf("port %d is reserved for the sandbox's own services: %s", port, cited))
		} else if holder, repeated := taken[port]; repeated {
			r.conflict("the ports of services and tunnels must all be different", holder, cited)
		}
		taken[port] = cited
	}
	for _, port := range r.TunnelPorts {
		claim(tunnelPorts, port)
	}
	claim(codeServerPort, r.CodeServerPort)
	claim(terminalPort, r.TerminalPort)
	claim(vncPort, r.VNCPort)
}

func (r *resolution) conflict(rule, one, other string) {
	r.problems = append(r.problems, fmt.Errorf("%s: %s, and %s", rule, one, other))
}

// cite says where a setting's value comes from.
func (r *resolution) cite(name, value string) string {
	if set, ok := r.set[name]; ok {
		return fmt.Sprintf("%s has %s at %s", set.node.Path, value, set.node.Position())
	}
	return fmt.Sprintf("%s is %s by default", name, value)
}
