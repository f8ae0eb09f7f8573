package local

import (
	"net/netip"
	"slices"
)

// zone is how far from the public internet an address is.
type zone int

const (
	zonePublic zone = iota
	// zonePrivate is the networks around this machine, and its own addresses on them.
	zonePrivate
	// zoneClosed is never reached: loopback, link-local, metadata services and
	// everything that is not one host.
	zoneClosed
)

var (
	closedRanges = []string{
		"0.0.0.0/8", "192.0.0.0/24", "240.0.0.0/4",
		// Metadata services outside link-local: Alibaba Cloud's and Azure's.
		"100.100.100.200/32", "168.63.129.16/32",
	}
	// Carrier-grade NAT is Tailscale's range too; proxies hand out the other one.
	privateRanges = []string{"100.64.0.0/10", "198.18.0.0/15"}
)

// zoneOf classifies a destination, given this machine's own addresses.
func zoneOf(address netip.Addr, own []netip.Addr) zone {
	among := func(ranges []string) bool {
		return slices.ContainsFunc(ranges, func(r string) bool { return netip.MustParsePrefix(r).Contains(address) })
	}
	switch {
	case !address.Is4() || !address.IsGlobalUnicast() || among(closedRanges):
		return zoneClosed
	case address.IsPrivate() || among(privateRanges) || slices.Contains(own, address):
		return zonePrivate
	}
	return zonePublic
}

// forbids returns why a network setting closes a zone, and the setting that
// would open it. It returns "" for an open one.
func forbids(network string, z zone) string {
	switch {
	case z == zoneClosed:
		return "link-local and reserved addresses are always closed"
	case z == zonePrivate && network != NetworkPrivate:
		return `it is a private address; set "network": "private" on the account and create a new sandbox`
	case network == NetworkNone:
		return `the sandbox has no network; set "network": "public" on the account and create a new sandbox`
	}
	return ""
}
