// Command emptytea is the least that a Bubble Tea program can do: draw one word.
package main

import (
	"log"

	tea "charm.land/bubbletea/v2"
)

type empty struct{}

func (empty) Init() tea.Cmd { return nil }

func (e empty) Update(tea.Msg) (tea.Model, tea.Cmd) { return e, nil }

func (empty) View() tea.View {
	view := tea.NewView("empty")
	view.AltScreen = true
	return view
}

func main() {
	if _, err := tea.NewProgram(empty{}).Run(); err != nil {
		log.Fatal(err)
	}
}
