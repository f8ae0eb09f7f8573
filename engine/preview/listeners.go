package preview

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/engine/remote"
	"sandbar/model"
)

// listScript prints the sockets of the user's processes, which leaves out the
// provider's own services, and then the kernel's listening ones.
const listScript = `find /proc/[0-9]*/fd -lname 'socket:*' -printf '%l\n' 2>/dev/null
cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | sed -n '/:0000 0A /p'`

// Listeners lists the TCP ports on which something listens, in ascending order.
func Listeners(ctx context.Context, box remote.Box) ([]model.Listener, error) {
	output, err := box.Output(ctx, remote.Script{Text: listScript, Timeout: 20 * time.Second}, 4<<20)
	return parseListeners(string(output)), err
}

func parseListeners(output string) []model.Listener {
	held := map[string]bool{}
	everywhere := map[int]bool{}
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) == 1 {
			held[fields[0]] = true
		}
		if len(fields) < 10 || !held["socket:["+fields[9]+"]"] {
			continue
		}
		address, hex, _ := strings.Cut(fields[1], ":")
		if port, err := strconv.ParseUint(hex, 16, 16); err == nil && port > 0 {
			everywhere[int(port)] = everywhere[int(port)] || !loopback(address)
		}
	}
	var listeners []model.Listener
	for _, port := range slices.Sorted(maps.Keys(everywhere)) {
		listeners = append(listeners, model.Listener{Port: port, LoopbackOnly: !everywhere[port]})
	}
	return listeners
}

// loopback takes an address as the kernel prints it: words of little-endian hex.
func loopback(address string) bool {
	const v6, mappedV4 = "00000000000000000000000001000000", "0000000000000000FFFF0000"
	v4 := strings.TrimPrefix(address, mappedV4)
	return address == v6 || len(v4) == 8 && strings.HasSuffix(v4, "7F")
}
