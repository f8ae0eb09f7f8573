package model

import "slices"

// ServiceName is a program with a web interface that the settings can start.
type ServiceName string

// The services.
const (
	Terminal ServiceName = "terminal"
	Editor   ServiceName = "editor"
	Desktop  ServiceName = "desktop"
)

// Service is an enabled service, on its port.
type Service struct {
	Name ServiceName
	Port int
}

// Services lists those that the settings enable.
func (s Settings) Services() []Service {
	var enabled []Service
	if s.TerminalEnabled {
		enabled = append(enabled, Service{Terminal, s.TerminalPort})
	}
	if s.CodeServerEnabled {
		enabled = append(enabled, Service{Editor, s.CodeServerPort})
	}
	if s.VNCEnabled {
		enabled = append(enabled, Service{Desktop, s.VNCPort})
	}
	return enabled
}

// Services lists those that were enabled when the sandbox was made.
func (r Row) Services() []Service {
	if r.Note.Settings == nil {
		return nil
	}
	return r.Note.Settings.Services()
}

// ServiceOn returns the service that has a port, if any.
func (r Row) ServiceOn(port int) (Service, bool) {
	services := r.Services()
	if i := slices.IndexFunc(services, func(s Service) bool { return s.Port == port }); i >= 0 {
		return services[i], true
	}
	return Service{}, false
}
