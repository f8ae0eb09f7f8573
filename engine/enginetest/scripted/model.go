// Package scripted stands in for a language model, so that a test can run a real
// coding agent on loopback. It speaks the streaming chat API that OpenAI defined.
package scripted

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"sandbar/providers/emulate"
)

// Conversation is what an agent has sent.
type Conversation struct {
	// Tools names those on offer. An agent that only wants a title offers none.
	Tools []string
	// Results are the texts of the tool calls so far, oldest first.
	Results []string
}

// Reply is the model's turn: a call of Tool with JSON Arguments, or else Text.
type Reply struct {
	Tool, Arguments, Text string
	// Tokens is reported as the size of both the prompt and the reply.
	Tokens int
}

// Model is a running stand-in.
type Model struct {
	// URL is the API's base.
	URL string
}

// Start serves a script until the test ends.
func Start(t testing.TB, script func(Conversation) Reply) *Model {
	server := httptest.NewServer(Handler(script))
	t.Cleanup(server.Close)
	return &Model{URL: server.URL + "/v1"}
}

// OpenCodeConfig is an opencode.json that selects the model, at a dollar for a
// million tokens.
func (m *Model) OpenCodeConfig() string {
	return fmt.Sprintf(`{
  "model": "scripted/model",
  "autoupdate": false,
  "provider": {
    "scripted": {
      "npm": "@ai-sdk/openai-compatible",
      "options": { "baseURL": %q, "apiKey": "unused" },
      "models": { "model": { "tool_call": true, "cost": { "input": 1, "output": 1 } } }
    }
  }
}
`, m.URL)
}

type request struct {
	Messages []struct {
		Role    string         `json:"role"`
		Content jsontext.Value `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Function struct {
			Name string `json:"name"`
		} `json:"function"`
	} `json:"tools"`
}

func (r request) conversation() (c Conversation) {
	for _, tool := range r.Tools {
		c.Tools = append(c.Tools, tool.Function.Name)
	}
	for _, message := range r.Messages {
		if message.Role != "tool" {
			continue
		}
		var text string
		if json.Unmarshal(message.Content, &text) != nil {
			text = string(message.Content)
		}
		c.Results = append(c.Results, text)
	}
	return c
}

// Handler answers every request with the script's next turn.
func Handler(script func(Conversation) Reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, err := emulate.ReadJSON[request](r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply := script(sent.conversation())
		delta, finish := fmt.Sprintf(`"content":%s`, emulate.JSON(reply.Text)), "stop"
		if reply.Tool != "" {
			delta, finish = fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%s,"arguments":%s}}]`,
				"call_"+strconv.Itoa(len(sent.Messages)), emulate.JSON(reply.Tool), emulate.JSON(reply.Arguments)), "tool_calls"
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{\"role\":\"assistant\",%s}}]}\n\n", delta)
		fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":%q}],\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":%[2]d}}\n\n", finish, reply.Tokens)
		fmt.Fprint(w, "data: [DONE]\n\n")
	})
}
