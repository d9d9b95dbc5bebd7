package harness

// What an administrator sets up for a test: accounts and tags in vCenter, and objects in the manager's namespace.

import (
	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/object"
)

// Account returns the data of a Secret or of the credentials file. Its key "servers" lets those who borrow the account
// send it to the World's vCenter; a test may change or delete that key.
func (w *World) Account(username, password string) map[string]string {
	return map[string]string{"username": username, "password": password, "servers": w.VCenter.Server()}
}

// AddAccount adds an account to vCenter and returns it as Account does.
func (w *World) AddAccount(user string) map[string]string {
	w.VCenter.SetPassword(user, "password-of-"+user)
	return w.Account(user, "password-of-"+user)
}

// SetFileAccount writes the provider's credentials file, which does not exist before, with exactly these keys.
func (w *World) SetFileAccount(account map[string]string) {
	w.t.Helper()
	if password := account["password"]; password != "" {
		w.KeepSecret(password)
	}
	text, err := yaml.Marshal(account)
	w.Must(err)
	w.Must(w.Provider.SetCredentials(string(text)))
}

// SetFileCredentials writes a credentials file whose account may go to the World's vCenter.
func (w *World) SetFileCredentials(username, password string) {
	w.t.Helper()
	w.SetFileAccount(w.Account(username, password))
}

// AddTag adds a tag to vCenter, attaches it to the given inventory objects, and returns its ID.
func (w *World) AddTag(category, name string, attachTo ...string) string {
	w.t.Helper()
	id, err := w.VCenter.AddTag(category, name, attachTo...)
	w.Must(err)
	return id
}

// InManagerNamespace returns the World with the manager's namespace as its own, for reading and changing what is there.
func (w *World) InManagerNamespace() *World {
	moved := *w
	moved.Namespace = environment.ManagerNamespace
	return &moved
}

// CreateInManagerNamespace creates an object in the manager's namespace, until the end of the test.
func (w *World) CreateInManagerNamespace(o object.Object) {
	w.t.Helper()
	o.SetNamespace(environment.ManagerNamespace)
	w.Create(o)
}
