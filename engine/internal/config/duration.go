package config

import (
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time such as 90s, 2h or 30d. "off" and "none" are 0.
type Duration time.Duration

// Form implements Former.
func (*Duration) Form() Form { return Like[string]("duration") }

// DecodeNode implements Decoder.
func (d *Duration) DecodeNode(n *Node, problems *Problems) {
	value, err := time.ParseDuration(n.Text)
	if days, ok := strings.CutSuffix(n.Text, "d"); ok {
		var count uint64
		count, err = strconv.ParseUint(days, 10, 16)
		value = time.Duration(count) * 24 * time.Hour
	}
	if (err != nil || value < 0) && n.Text != "off" && n.Text != "none" {
		problems.Add(n.Pos, "%q is not a length of time; write it like 30s, 5m, 2h or 30d", n.Text)
	}
	*d = Duration(value)
}
