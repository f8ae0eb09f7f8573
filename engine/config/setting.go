package config

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/engine/config/jsonc"
	"sandbar/providers"
)

// setting is one field of a layer. Its name is its JSON name in model.Settings.
type setting struct {
	name, title, help string
	kind              settingKind
	// lowest and highest bound a whole number.
	lowest, highest int
	// rule says what a value must be, and step is its turn in validation.
	rule string
	step int
	// resource marks what null hands back to the provider's default.
	resource bool
}

type settingKind int

const (
	toggle settingKind = iota
	wholeNumber
	positiveNumber
	milliseconds
	portList
)

// The settings that rules relate to each other.
const (
	terminalPort   = "terminalPort"
	codeServerPort = "codeServerPort"
	vncPort        = "vncPort"
	tunnelPorts    = "tunnelPorts"
	concurrent     = "maxConcurrentChildSessions"
	total          = "maxTotalChildSessions"
	timeout        = "sandboxTimeoutMs"
	buffer         = "finalSnapshotBufferMs"
)

const (
	maxPort     = 65535
	maxTunnels  = 10
	maxMs       = maxCount * 60_000
	toggleRule  = "must be true or false"
	portRule    = "must be a whole number from 1 to 65535"
	countRule   = "must be a positive whole number"
	millisAside = " (a bare number is milliseconds; `sandbar settings set` and the panel also take 45m or 2h)"
)

var settings = []setting{
	{name: "terminalEnabled", title: "Web terminal", kind: toggle, rule: toggleRule, step: 13,
		help: "Start a terminal for the browser (ttyd)."},
	{name: "codeServerEnabled", title: "Editor", kind: toggle, rule: toggleRule, step: 13,
		help: "Start an editor for the browser (code-server)."},
	{name: "vncEnabled", title: "Desktop", kind: toggle, rule: toggleRule, step: 13,
		help: "Start a desktop for the browser (noVNC)."},
	{name: codeServerPort, title: "Code server port", kind: wholeNumber, lowest: 1, highest: maxPort, rule: portRule, step: 7,
		help: "The editor's port in the sandbox."},
	{name: vncPort, title: "VNC port", kind: wholeNumber, lowest: 1, highest: maxPort, rule: portRule, step: 8,
		help: "The desktop's port in the sandbox."},
	{name: terminalPort, title: "Terminal port", kind: wholeNumber, lowest: 1, highest: maxPort, rule: portRule, step: 9,
		help: "The web terminal's port in the sandbox."},
	{name: tunnelPorts, title: "Tunnel ports", kind: portList, lowest: 1, highest: maxPort, step: 1,
		rule: "must be a list of whole numbers from 1 to 65535",
		help: "Up to ten more ports to expose at create, such as a dev server's."},
	{name: "maxSessionCostUsd", title: "Cost limit (USD)", kind: positiveNumber, rule: "must be a positive amount of US dollars", step: 2,
		help: "Stop an agent's model work once its reported cost reaches this."},
	{name: concurrent, title: "Max concurrent children", kind: wholeNumber, lowest: 1, highest: maxCount, rule: countRule, step: 3,
		help: "How many sandboxes one MCP session may hold at once."},
	{name: total, title: "Max total children", kind: wholeNumber, lowest: 1, highest: maxCount, rule: countRule, step: 4,
		help: "How many sandboxes one MCP session may create in all."},
	{name: "cpuCores", title: "CPU cores", kind: positiveNumber, resource: true, rule: "must be a positive number", step: 5,
		help: "CPU for each sandbox."},
	{name: "memoryMib", title: "Memory (MiB)", kind: wholeNumber, lowest: 1, highest: math.MaxInt32, resource: true, step: 6,
		rule: "must be a positive whole number of MiB",
		help: "Memory for each sandbox."},
	{name: timeout, title: "Session timeout", kind: milliseconds, lowest: 1000, highest: maxMs, step: 11,
		rule: "must be at least 1 second, in whole seconds" + millisAside,
		help: "The lifetime of each sandbox. Typed with a unit (45m), stored in milliseconds."},
	{name: buffer, title: "Final snapshot buffer", kind: milliseconds, lowest: 300_000, highest: maxMs, step: 12,
		rule: "must be at least 5 minutes, in whole seconds" + millisAside,
		help: "How long before its deadline a sandbox is preserved and retired. Typed with a unit (10m), stored in milliseconds."},
	{name: "buildTimeoutSeconds", title: "Image build timeout (s)", kind: wholeNumber, lowest: 1, highest: 3600, step: 10,
		rule: "must be a whole number of seconds from 1 to 3600",
		help: "How many seconds building a snapshot or an agent's image may take."},
}

// SettingNames lists the layered settings.
func SettingNames() []string {
	names := make([]string, len(settings))
	for i, s := range settings {
		names[i] = s.name
	}
	return names
}

// hidden returns a note if a provider cannot honour the setting.
func (s setting) hidden(caps providers.Capabilities) string {
	switch {
	case s.resource && !caps.Resources:
		return "this provider chooses the size itself"
	case s.name == buffer && caps.Snapshots == providers.SnapshotsNone && !caps.Pause.KeepsFiles():
		return "this provider cannot preserve a sandbox's files"
	}
	return ""
}

// read checks a value by itself, and returns it in its plainest spelling.
func (s setting) read(node jsonc.Node) (jsontext.Value, error) {
	var err error
	switch {
	case s.resource && node.Kind() == 'n':
	case s.kind == portList:
		return s.readPorts(node)
	case s.kind == toggle:
		_, err = node.Bool()
	case s.kind == positiveNumber:
		if number, _ := node.Number(); number <= 0 {
			return nil, node.Errorf("%s", s.rule)
		}
	default:
		var number int
		if number, err = node.Int(s.lowest, s.highest); s.kind == milliseconds && number%1000 != 0 {
			return nil, node.Errorf("%s", s.rule)
		}
	}
	if err != nil {
		return nil, node.Errorf("%s", s.rule)
	}
	value := node.JSON()
	return value, value.Canonicalize()
}

func (s setting) readPorts(node jsonc.Node) (jsontext.Value, error) {
	elements, err := node.Elements()
	if err != nil {
		return nil, node.Errorf("%s", s.rule)
	}
	var ports []int
	var invalid []string
	for _, element := range elements {
		if port, err := element.Int(s.lowest, s.highest); err != nil {
			invalid = append(invalid, string(element.JSON()))
		} else if !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
		if len(ports)+len(invalid) > maxTunnels {
			break
		}
	}
	switch {
	case len(invalid) > 0:
		return nil, node.Errorf("%s; not valid: %s", s.rule, strings.Join(invalid, ", "))
	case len(ports) > maxTunnels:
		return nil, node.Errorf("may hold at most %d ports", maxTunnels)
	}
	return json.Marshal(ports)
}

// providerDefault is how a resource that is cleared to null is shown and typed.
const providerDefault = "default"

// parse turns typed text into the value to store, or nil for none. Text that
// makes no sense becomes a string, which read then refuses with the rule.
func (s setting) parse(text string) jsontext.Value {
	text = strings.TrimSpace(text)
	switch {
	case s.resource && slices.Contains([]string{"", "null", providerDefault}, text):
		return jsontext.Value("null")
	case text == "":
		return nil
	case s.kind == portList && len(listItems(text)) == 0:
		return nil
	case s.kind == portList:
		return typedValue(text, providers.IntegerListField)
	case s.kind == toggle:
		return typedValue(text, providers.BoolField)
	}
	if duration, err := time.ParseDuration(text); err == nil && s.kind == milliseconds {
		text = strconv.FormatInt(duration.Milliseconds(), 10)
	}
	return typedValue(text, providers.NumberField)
}

// format shows a value that read returned, as parse would take it back.
func (s setting) format(value jsontext.Value) string {
	switch {
	case value.Kind() == 'n':
		return providerDefault
	case s.kind == portList:
		return strings.Join(listItems(string(value)), ", ")
	case s.kind == milliseconds && value != nil:
		ms, _ := strconv.Atoi(string(value))
		return exactDuration(int64(ms))
	}
	return string(value)
}

func exactDuration(ms int64) string {
	text := (time.Duration(ms) * time.Millisecond).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}
