package main

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/russross/blackfriday/v2"
)

func TestRelativeLinksResolve(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if len(pages) == 0 {
		t.Fatal("docs/ has no pages")
	}
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		links, _ := outline(t, page)
		for _, link := range links {
			address, err := url.Parse(link)
			if err != nil {
				t.Errorf("%s: %v", page, err)
				continue
			} else if address.IsAbs() {
				continue
			}
			target := page
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(page), address.Path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link)
			} else if address.Fragment != "" {
				if _, anchors := outline(t, target); !slices.Contains(anchors, address.Fragment) {
					t.Errorf("%s links to %s, but the headings there are %v", page, link, anchors)
				}
			}
		}
	}
}

// outline returns where a page's links and pictures lead, and its headings' anchors.
func outline(t *testing.T, page string) (links, anchors []string) {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	document := blackfriday.New(blackfriday.WithExtensions(blackfriday.Tables | blackfriday.FencedCode)).Parse(text)
	document.Walk(func(node *blackfriday.Node, entering bool) blackfriday.WalkStatus {
		if entering && (node.Type == blackfriday.Link || node.Type == blackfriday.Image) {
			links = append(links, string(node.Destination))
		} else if entering && node.Type == blackfriday.Heading {
			anchors = append(anchors, anchorOf(node))
		}
		return blackfriday.GoToNext
	})
	return links, anchors
}

// anchorOf names a heading as GitHub does.
func anchorOf(heading *blackfriday.Node) string {
	var title strings.Builder
	heading.Walk(func(node *blackfriday.Node, _ bool) blackfriday.WalkStatus {
		title.Write(node.Literal)
		return blackfriday.GoToNext
	})
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, title.String())
}
