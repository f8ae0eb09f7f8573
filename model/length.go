package model

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// ParseLength reads a length of time such as "1h 30m", or a bare number of the unit.
func ParseLength(text, unit string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += unit
	}
	return time.ParseDuration(strings.NewReplacer("h ", "h", "m ", "m").Replace(text))
}

// ParseMinutes is ParseLength for a lifetime or a timeout.
func ParseMinutes(text string) (time.Duration, error) {
	length, err := ParseLength(text, "m")
	if err != nil || length <= 0 {
		return 0, errors.New("want a positive number of minutes, or a length such as 90s or 2h")
	}
	return length, nil
}
