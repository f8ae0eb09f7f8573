package cli

import (
	"errors"
	"strconv"
	"time"

	"sandbar/model"
)

// minutes is a flag for a length of time, given as minutes or as in "90s" and "2h".
type minutes time.Duration

func (m *minutes) Set(text string) error {
	length, err := model.ParseMinutes(text)
	*m = minutes(length)
	return err
}

func (m *minutes) String() string {
	return strconv.FormatFloat(time.Duration(*m).Minutes(), 'f', -1, 64)
}

func (m *minutes) Type() string { return "minutes" }

// seconds is minutes for a wait, which may be none.
type seconds time.Duration

func (s *seconds) Set(text string) error {
	length, err := model.ParseLength(text, "s")
	if err != nil || length < 0 {
		return errors.New("want a number of seconds, or a length such as 90s or 2m")
	}
	*s = seconds(length)
	return nil
}

func (s *seconds) String() string {
	return strconv.FormatFloat(time.Duration(*s).Seconds(), 'f', -1, 64)
}

func (s *seconds) Type() string { return "seconds" }
