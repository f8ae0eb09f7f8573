package wire

import (
	"slices"

	"sandbar/model"
)

// Hiding returns the API for a request that carries these variables, so that an
// error which quotes the request does not show their values.
func (a API) Hiding(variables []model.Variable) API {
	a.Secrets = slices.Clone(a.Secrets)
	for _, variable := range variables {
		a.Secrets = append(a.Secrets, variable.Value)
	}
	return a
}
