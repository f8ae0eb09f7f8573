package railway

import (
	"fmt"
	"strings"

	"sandbar/model"
)

// Every GraphQL document that the adapter sends. Values travel only as variables.
const (
	instanceFields = `service { id name createdAt deletedAt } latestDeployment { id status } domains { serviceDomains { domain targetPort } }`
	pageFields     = `pageInfo { hasNextPage endCursor }`

	getService = `query GetService($project: String!, $environment: String!, $service: String!) {
  serviceInstance(environmentId: $environment, serviceId: $service) { ` + instanceFields + ` }
  variables(projectId: $project, environmentId: $environment, serviceId: $service)
}`
	listInstances = `query ListInstances($project: String!, $environment: String!, $after: String) {
  parent: environment(id: $environment, projectId: $project) {
    page: serviceInstances(first: 100, after: $after) { edges { node { ` + instanceFields + ` } } ` + pageFields + ` }
  }
}`
	listServices = `query ListServices($project: String!, $after: String) {
  parent: project(id: $project) { page: services(first: 100, after: $after) { edges { node { id deletedAt } } ` + pageFields + ` } }
}`
	createService = `mutation CreateService($project: String!, $environment: String!, $name: String!, $variables: EnvironmentVariables!) {
  serviceCreate(input: {projectId: $project, environmentId: $environment, name: $name, variables: $variables}) { id name createdAt }
}`
	// The fields of a mutation run in order, so three steps cost one request.
	launchService = `mutation LaunchService($environment: String!, $service: String!, $image: String!, $start: String!, $port: Int!) {
  serviceInstanceUpdate(environmentId: $environment, serviceId: $service,
    input: {source: {image: $image}, startCommand: $start, healthcheckPath: "/healthz", sleepApplication: false})
  serviceDomainCreate(input: {environmentId: $environment, serviceId: $service, targetPort: $port}) { domain targetPort }
  serviceInstanceDeploy(environmentId: $environment, serviceId: $service, latestCommit: true)
}`
	deployService = `mutation DeployService($environment: String!, $service: String!) {
  done: serviceInstanceDeploy(environmentId: $environment, serviceId: $service, latestCommit: true)
}`
	removeDeployment = `mutation RemoveDeployment($deployment: String!) { done: deploymentRemove(id: $deployment) }`
	deleteService    = `mutation DeleteService($service: String!) { done: serviceDelete(id: $service) }`
)

// getVariables reads the variables of several services at once. Service i is
// both the variable and the field named by serviceAlias(i).
func getVariables(services int) string {
	var parameters, fields strings.Builder
	for i := range services {
		fmt.Fprintf(&parameters, ", $%s: String!", serviceAlias(i))
		fmt.Fprintf(&fields, "  %s: variables(projectId: $project, environmentId: $environment, serviceId: $%[1]s)\n", serviceAlias(i))
	}
	return "query GetVariables($project: String!, $environment: String!" + parameters.String() + ") {\n" + fields.String() + "}"
}

func serviceAlias(i int) string { return fmt.Sprintf("s%d", i) }

// arguments holds the variables of any document above.
type arguments struct {
	Project     string            `json:"project,omitzero"`
	Environment string            `json:"environment,omitzero"`
	Service     string            `json:"service,omitzero"`
	Deployment  string            `json:"deployment,omitzero"`
	After       string            `json:"after,omitzero"`
	Name        string            `json:"name,omitzero"`
	Image       string            `json:"image,omitzero"`
	Start       string            `json:"start,omitzero"`
	Port        int               `json:"port,omitzero"`
	Variables   variables         `json:"variables,omitzero"`
	ByAlias     map[string]string `json:",embed"`
}

// variables are those of a service's that sandbar sets. A reply holds the
// project's shared secrets too, which are thus never decoded.
type variables struct {
	Server string `json:"GITTERM_EXEC_SERVER"`
	Token  string `json:"GITTERM_EXEC_TOKEN"`
	Labels string `json:"GITTERM_LABELS"`
	Port   string `json:"PORT"`
}

type serviceNode struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	CreatedAt model.Time `json:"createdAt"`
	DeletedAt model.Time `json:"deletedAt"`
}

type deployment struct {
	ID     string `json:"id"`
	Status string `json:"status"`
}

type domain struct {
	Domain     string `json:"domain"`
	TargetPort int    `json:"targetPort"`
}

type instance struct {
	Service          serviceNode `json:"service"`
	LatestDeployment deployment  `json:"latestDeployment"`
	Domains          struct {
		ServiceDomains []domain `json:"serviceDomains"`
	} `json:"domains"`
}
