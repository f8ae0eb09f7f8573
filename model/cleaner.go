package model

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// Cleaner makes a job's output safe to show. What comes out is valid UTF-8 whose
// only controls are tab, line feed, carriage return and, if asked for, colour.
// The result does not depend on how the output is cut into chunks.
type Cleaner struct {
	// Terminal keeps colour, and acts out line erases with spaces and carriage
	// returns, so that progress bars still redraw.
	Terminal bool

	state   cleanerState
	partial []byte // the start of a character
	params  []byte // of the control sequence being read
	// column is the cursor's place in the line, and width how far the line is written.
	column, width int
	erasing       bool
	coloured      bool
}

type cleanerState uint8

const (
	inText cleanerState = iota
	inEscape
	inEscapeTail
	inSequence
	inString
)

const (
	escape = 0x1b
	// longestParams has room for two 24-bit colours and every attribute.
	longestParams = 64
	// widestErase bounds the spaces that one erase may cost.
	widestErase = 512
	colourReset = "\x1b[m"
)

// Append appends the clean form of the next chunk to dst.
func (c *Cleaner) Append(dst, chunk []byte) []byte {
	if len(c.partial) > 0 {
		chunk, c.partial = append(c.partial, chunk...), nil
	}
	for len(chunk) > 0 {
		if c.state == inText {
			n := 0
			for n < len(chunk) && ' ' <= chunk[n] && chunk[n] <= '~' {
				n++
			}
			if n > 0 {
				dst, chunk, c.column = append(dst, chunk[:n]...), chunk[n:], c.column+n
				continue
			}
		}
		if !utf8.FullRune(chunk) {
			c.partial = bytes.Clone(chunk)
			break
		}
		r, size := utf8.DecodeRune(chunk)
		dst, chunk = c.next(dst, r), chunk[size:]
	}
	return dst
}

// Finish appends what ends the output: a mark for a cut character, and a reset of
// colour that was left on.
func (c *Cleaner) Finish(dst []byte) []byte {
	if len(c.partial) > 0 && c.state == inText {
		dst = utf8.AppendRune(dst, utf8.RuneError)
	}
	if c.coloured {
		dst = append(dst, colourReset...)
	}
	*c = Cleaner{Terminal: c.Terminal}
	return dst
}

func (c *Cleaner) next(dst []byte, r rune) []byte {
	switch {
	case r == escape:
		c.state = inEscape
	case c.state == inText:
		return c.text(dst, r)
	case c.state == inString && r != '\n':
		if r == '\a' || r == 0x9c {
			c.state = inText
		}
	case r < ' ' || r > '~':
		// No sequence outlasts its line, so a broken one cannot hide what follows.
		c.state = inText
		return c.text(dst, r)
	case c.state == inSequence && r < '@':
		if len(c.params) <= longestParams {
			c.params = append(c.params, byte(r))
		}
	case c.state == inSequence:
		c.state = inText
		return c.sequence(dst, r)
	case c.state == inEscape && r == '[':
		c.state, c.params = inSequence, c.params[:0]
	case c.state == inEscape && (r == ']' || r == 'P' || r == 'X' || r == '^' || r == '_'):
		c.state = inString
	case r < '0':
		c.state = inEscapeTail
	default:
		c.state = inText
	}
	return dst
}

func (c *Cleaner) text(dst []byte, r rune) []byte {
	switch {
	case r == '\r' || r == '\n':
		if c.erasing {
			dst = appendSpaces(dst, c.width-c.column)
			c.width = 0
		}
		c.column, c.width, c.erasing = 0, max(c.width, c.column), false
		if r == '\n' {
			c.width = 0
		}
	case r == '\t':
		c.column += 8 - c.column%8
	case unicode.IsControl(r) || r > 0x600 && unicode.Is(unicode.Bidi_Control, r):
		return dst
	default:
		c.column++
	}
	return utf8.AppendRune(dst, r)
}

func (c *Cleaner) sequence(dst []byte, final rune) []byte {
	params := string(c.params)
	switch {
	case final == 'G' && (params == "" || params == "0" || params == "1") && c.column > 0:
		return c.text(dst, '\r')
	case !c.Terminal:
	case final == 'm' && len(params) <= longestParams && len(bytes.Trim(c.params, "0123456789;:")) == 0:
		c.coloured = params != "" && params != "0"
		return append(append(append(dst, escape, '['), params...), 'm')
	case final == 'K' && (params == "2" || c.column == 0):
		if c.column > 0 {
			dst = c.text(dst, '\r')
		}
		if c.width > 0 {
			dst = append(appendSpaces(dst, c.width), '\r')
		}
		c.width = 0
	case final == 'K' && params != "1":
		// Spaces would move the cursor, so they wait for the end of the line.
		c.erasing = true
	}
	return dst
}

func appendSpaces(dst []byte, n int) []byte {
	for range min(n, widestErase) {
		dst = append(dst, ' ')
	}
	return dst
}

// CleanOutput is a whole piece of output as plain text.
func CleanOutput(raw []byte) string {
	var cleaner Cleaner
	return string(cleaner.Finish(cleaner.Append(nil, raw)))
}

// ScreenLine is one raw line of output as it ends up on a screen: the last thing
// that was drawn on it, with its colours, and no other control but tab.
func ScreenLine(raw []byte) string {
	cleaner := Cleaner{Terminal: true}
	clean := cleaner.Finish(cleaner.Append(nil, bytes.TrimRight(raw, "\r\n")))
	if !bytes.ContainsAny(clean, "\r\n") {
		return string(clean)
	}
	// colours are the sequences in force where shown begins, and pending those since.
	var colours, shown, pending []byte
	for frame := range bytes.FieldsFuncSeq(clean, func(r rune) bool { return r == '\r' || r == '\n' }) {
		sequences := coloursOf(frame)
		if len(sequences) < len(frame) {
			colours, shown, pending = sinceReset(append(colours, pending...)), frame, nil
		} else {
			shown = append(bytes.Clone(shown), frame...)
		}
		pending = append(pending, sequences...)
	}
	return string(colours) + string(bytes.TrimRight(shown, " "))
}

// coloursOf returns the colour sequences of clean text.
func coloursOf(clean []byte) (sequences []byte) {
	for {
		start := bytes.IndexByte(clean, escape)
		if start < 0 {
			return sequences
		}
		end := start + bytes.IndexByte(clean[start:], 'm') + 1
		sequences, clean = append(sequences, clean[start:end]...), clean[end:]
	}
}

func sinceReset(sequences []byte) []byte {
	for _, reset := range []string{colourReset, "\x1b[0m"} {
		if i := bytes.LastIndex(sequences, []byte(reset)); i >= 0 {
			sequences = sequences[i+len(reset):]
		}
	}
	return sequences
}
