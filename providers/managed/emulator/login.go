package emulator

import (
	"net/http"
	"strings"

	"sandbar/model"
	"sandbar/providers/emulate"
)

type deviceCode struct {
	userCode string
	approved bool
}

type loginError struct {
	Error string `json:"error"`
}

func (s *Service) issueCode(w http.ResponseWriter, r *http.Request) {
	device, user := model.RandomHex(32), strings.ToUpper(model.RandomHex(4)+"-"+model.RandomHex(4))
	s.change(func() { s.codes[device] = &deviceCode{userCode: user} })
	emulate.WriteJSON(w, http.StatusOK, struct {
		DeviceCode       string `json:"deviceCode"`
		UserCode         string `json:"userCode"`
		VerificationURI  string `json:"verificationUri"`
		IntervalSeconds  int    `json:"intervalSeconds"`
		ExpiresInSeconds int    `json:"expiresInSeconds"`
	}{device, user, emulate.Origin(r) + "/device", 1, 600})
}

// approveCode stands for the signed-in user who enters ?code= in a browser.
func (s *Service) approveCode(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, code := range s.codes {
		if code.userCode == r.FormValue("code") {
			code.approved = true
			return
		}
	}
	http.Error(w, "add ?code= and the code that was shown", http.StatusNotFound)
}

func (s *Service) redeemCode(w http.ResponseWriter, r *http.Request) {
	input, err := emulate.ReadJSON[struct {
		DeviceCode string `json:"deviceCode"`
	}](r)
	if err != nil || input.DeviceCode == "" {
		emulate.WriteJSON(w, http.StatusBadRequest, loginError{"invalid_request"})
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if code := s.codes[input.DeviceCode]; code == nil || !code.approved {
		emulate.WriteJSON(w, http.StatusPreconditionRequired, loginError{"authorization_pending"})
		return
	}
	delete(s.codes, input.DeviceCode)
	s.tokens = append(s.tokens, newToken())
	emulate.WriteJSON(w, http.StatusOK, struct {
		AccessToken      string `json:"accessToken"`
		TokenType        string `json:"tokenType"`
		ExpiresInSeconds int    `json:"expiresInSeconds"`
	}{s.tokens[len(s.tokens)-1], "Bearer", 30 * 24 * 3600})
}

type identity struct {
	UserID     string `json:"userId"`
	Email      string `json:"email"`
	Name       string `json:"name"`
	Plan       string `json:"plan"`
	AuthMethod string `json:"authMethod"`
}

func (s *Service) me(*http.Request, noInput) (identity, error) {
	return identity{"user", "dev@example.com", "dev", "pro", "apiToken"}, nil
}
