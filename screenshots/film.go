package main

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"time"
)

// film is an animation in which each frame holds only what changed.
type film struct {
	gif.GIF
	last *image.RGBA
}

const frameTime = 200 * time.Millisecond

func (f *film) record(t terminal, length time.Duration) {
	for range length / frameTime {
		next := time.Now().Add(frameTime)
		f.add(t.look())
		time.Sleep(time.Until(next))
	}
}

func (f *film) add(picture *image.RGBA) {
	changed := picture.Rect
	if f.last != nil {
		changed = difference(f.last, picture)
	}
	if f.last = picture; !changed.Empty() {
		frame := image.NewPaletted(changed, filmPalette())
		draw.Draw(frame, changed, picture, changed.Min, draw.Src)
		f.Image, f.Delay = append(f.Image, frame), append(f.Delay, 0)
	}
	f.Delay[len(f.Delay)-1] += int(frameTime / (10 * time.Millisecond))
}

func difference(a, b *image.RGBA) (area image.Rectangle) {
	for y := range a.Rect.Dy() {
		for x := range a.Rect.Dx() {
			if a.RGBAAt(x, y) != b.RGBAAt(x, y) {
				area = area.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return area
}

// filmPalette has each ink fading into the background, for the edges of letters.
func filmPalette() color.Palette {
	colours := color.Palette{background, blend(background, foreground, 0.09)}
	for _, ink := range palette[1:8] {
		for step := range 6 {
			colours = append(colours, blend(background, ink, float64(step+1)/6))
		}
	}
	return colours
}

func (f *film) encode() []byte {
	var encoded bytes.Buffer
	check(gif.EncodeAll(&encoded, &f.GIF))
	return encoded.Bytes()
}
