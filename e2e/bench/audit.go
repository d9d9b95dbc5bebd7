package bench

// The provider's requests, as the API server's audit log has them.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"

	"capv-rs/e2e/internal/object"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  resources: [{group: coordination.k8s.io}]
- level: Metadata
  users: [%q]
  verbs: [get, list, create, update, patch, delete, deletecollection]
`

type auditLog struct {
	policy, file string
	// offset is the end of the last whole line that has been counted.
	offset int64

	writes           map[string]int
	conflicts, reads int
	// activity counts what shows work under way. A get does not, since a provider may poll for what is absent.
	activity int
}

// serviceAccount returns the user name under which the manifests' Deployment runs.
func serviceAccount(manifests []byte) (string, error) {
	objects, err := object.Parse(manifests)
	if err != nil {
		return "", fmt.Errorf("reading the manifests: %w", err)
	}
	for _, o := range objects {
		if o.GetKind() == "Deployment" {
			return "system:serviceaccount:" + o.GetNamespace() + ":" + o.Str("spec.template.spec.serviceAccountName"), nil
		}
	}
	return "", errors.New("the manifests have no Deployment")
}

func newAuditLog(dir, user string) (*auditLog, error) {
	a := &auditLog{policy: filepath.Join(dir, "audit-policy.yaml"), file: filepath.Join(dir, "audit.log"), writes: map[string]int{}}
	return a, errors.Join(os.WriteFile(a.policy, fmt.Appendf(nil, auditPolicy, user), 0o600), os.WriteFile(a.file, nil, 0o600))
}

// flags are for the API server. The size, in MB, keeps it from rotating the file.
func (a *auditLog) flags() []string {
	return []string{"--audit-policy-file=" + a.policy, "--audit-log-path=" + a.file, "--audit-log-maxsize=100000"}
}

// catchUp counts the lines that have been added.
func (a *auditLog) catchUp() error {
	file, err := os.Open(a.file)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var event struct {
			Verb           string
			ObjectRef      *struct{ Resource, Subresource string }
			ResponseStatus struct{ Code int }
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return fmt.Errorf("%s: %w", a.file, err)
		}
		a.offset += int64(len(line))
		switch {
		case event.ObjectRef == nil: // discovery
		case event.Verb == "get":
			a.reads++
		case event.Verb == "list":
			a.reads++
			a.activity++
		default:
			a.writes[event.Verb+" "+path.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource)]++
			a.activity++
			if event.ResponseStatus.Code == http.StatusConflict {
				a.conflicts++
			}
		}
	}
	return nil
}
