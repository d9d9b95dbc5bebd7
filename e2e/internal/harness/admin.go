package harness

// What an administrator sets up for a test: accounts and tags in vCenter, and objects in the manager's namespace.

import (
	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/object"
)

// AddAccount adds an account to vCenter and returns it as the data of a Secret.
func (w *World) AddAccount(user string) map[string]string {
	w.VCenter.SetPassword(user, "password-of-"+user)
	return map[string]string{"username": user, "password": "password-of-" + user}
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
