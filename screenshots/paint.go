package main

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"os"
	"os/exec"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"sandbar/model/testenv"
)

// At this size DejaVu's box-drawing characters fill their cells exactly.
const (
	fontSize              = 20
	cellWidth, cellHeight = 12, 24
	baseline              = 19
	margin                = 16
)

func rgb(hex uint32) color.RGBA {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 255}
}

var (
	background, foreground = rgb(0x181818), rgb(0xdcdfe4)
	palette                = [16]color.RGBA{
		rgb(0x282c34), rgb(0xf0717b), rgb(0x8ccf7e), rgb(0xe5c07b), rgb(0x61afef), rgb(0xc98bdf), rgb(0x56c7d3), rgb(0xdcdfe4),
		rgb(0x6b7280), rgb(0xf0717b), rgb(0x8ccf7e), rgb(0xe5c07b), rgb(0x61afef), rgb(0xc98bdf), rgb(0x56c7d3), rgb(0xffffff),
	}
)

// painter draws a terminal's cells. symbols has the characters that the monospaced
// faces lack.
type painter struct{ regular, bold, symbols font.Face }

func newPainter() *painter {
	return &painter{loadFace("DejaVu Sans Mono:style=Book"), loadFace("DejaVu Sans Mono:style=Bold"), loadFace("DejaVu Sans:style=Book")}
}

func loadFace(name string) font.Face {
	data, err := os.ReadFile(output(exec.Command("fc-list", "--format=%{file}", name+":width=100")))
	if err != nil {
		check(fmt.Errorf("install the font %s: %w", name, err))
	}
	return testenv.Must(opentype.NewFace(testenv.Must(opentype.Parse(data)), &opentype.FaceOptions{Size: fontSize, DPI: 72, Hinting: font.HintingFull}))
}

func (p *painter) paint(screen string, width, height int) *image.RGBA {
	cells := uv.NewScreenBuffer(width, height)
	uv.NewStyledString(screen).Draw(cells, cells.Bounds())
	picture := image.NewRGBA(image.Rect(0, 0, width*cellWidth+2*margin, height*cellHeight+2*margin))
	fill(picture, picture.Rect, background)
	for y := range height {
		for x := range width {
			if cell := cells.CellAt(x, y); cell != nil && cell.Width > 0 {
				p.paintCell(picture, image.Rect(0, 0, cell.Width*cellWidth, cellHeight).Add(image.Pt(margin+x*cellWidth, margin+y*cellHeight)), cell)
			}
		}
	}
	return picture
}

func (p *painter) paintCell(picture *image.RGBA, area image.Rectangle, cell *uv.Cell) {
	ink, paper := resolve(cell.Style.Fg, foreground), resolve(cell.Style.Bg, background)
	if cell.Style.Attrs&uv.AttrFaint != 0 {
		ink = blend(paper, ink, 0.55)
	}
	if cell.Style.Attrs&uv.AttrReverse != 0 {
		ink, paper = paper, ink
	}
	fill(picture, area, paper)
	if cell.Style.Underline != uv.UnderlineNone {
		fill(picture, image.Rect(area.Min.X, area.Max.Y-2, area.Max.X, area.Max.Y-1), ink)
	}
	face := p.regular
	if cell.Style.Attrs&uv.AttrBold != 0 {
		face = p.bold
	}
	for _, r := range cell.Content {
		if _, known := face.GlyphAdvance(r); !known {
			face = p.symbols
		}
	}
	canvas := picture.SubImage(area).(*image.RGBA)
	(&font.Drawer{Dst: canvas, Src: image.NewUniform(ink), Face: face, Dot: fixed.P(area.Min.X, area.Min.Y+baseline)}).DrawString(cell.Content)
}

func resolve(c color.Color, usual color.RGBA) color.RGBA {
	switch c := c.(type) {
	case nil:
		return usual
	case ansi.BasicColor:
		return palette[c]
	}
	return color.RGBAModel.Convert(c).(color.RGBA)
}

func blend(from, to color.RGBA, share float64) color.RGBA {
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + share*(float64(b)-float64(a))) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 255}
}

func fill(picture *image.RGBA, area image.Rectangle, c color.Color) {
	draw.Draw(picture, area, image.NewUniform(c), image.Point{}, draw.Src)
}
