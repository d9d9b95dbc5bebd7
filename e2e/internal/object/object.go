// Package object is how tests see Kubernetes objects: as the JSON that a user sees, read and written by path.
package object

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

type (
	// Map is a JSON object.
	Map = map[string]any
	// List is a JSON array.
	List = []any
)

// An Object is any Kubernetes object. A path is keys and list indexes joined by dots: "spec.network.devices.0.dhcp4".
type Object struct{ *unstructured.Unstructured }

// New makes an object from its top-level fields, such as "spec".
func New(kind Kind, name string, fields Map) Object {
	o := Object{&unstructured.Unstructured{Object: Map{}}}
	o.Merge(fields)
	o.SetGroupVersionKind(kind.GVK())
	o.SetName(name)
	return o
}

// Parse reads a stream of YAML documents.
func Parse(text []byte) ([]Object, error) {
	var objects []Object
	for reader := kyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		var fields Map
		if err == nil {
			err = kyaml.Unmarshal(document, &fields)
		}
		if err != nil {
			return nil, err
		}
		if len(fields) > 0 {
			objects = append(objects, Object{&unstructured.Unstructured{Object: fields}})
		}
	}
}

// Format writes a stream of YAML documents.
func Format(objects ...Object) []byte {
	var text []byte
	for _, o := range objects {
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			panic(err)
		}
		text = slices.Concat(text, []byte("---\n"), document)
	}
	return text
}

// Plain returns value as it would come back from JSON, so that it compares equal to what an Object holds.
func Plain(value any) any {
	text, err := json.Marshal(value)
	var plain any
	if err == nil {
		err = kjson.Unmarshal(text, &plain)
	}
	if err != nil {
		panic(err)
	}
	return plain
}

// Copy returns a deep copy.
func (o Object) Copy() Object { return Object{o.DeepCopy()} }

// Get returns the value at path, or nil. Whole numbers are int64.
func (o Object) Get(path string) any {
	var value any = o.Object
	for key := range strings.SplitSeq(path, ".") {
		value = child(value, key)
	}
	return value
}

func child(parent any, key string) any {
	switch parent := parent.(type) {
	case Map:
		return parent[key]
	case List:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(parent) {
			return parent[i]
		}
	}
	return nil
}

// Str returns the string at path, or "".
func (o Object) Str(path string) string { return as[string](o.Get(path)) }

// Bool returns the boolean at path, or false.
func (o Object) Bool(path string) bool { return as[bool](o.Get(path)) }

// Int returns the whole number at path, or 0.
func (o Object) Int(path string) int { return int(as[int64](o.Get(path))) }

// Items returns the objects of the list at path. They share their data with o.
func (o Object) Items(path string) []Object {
	var items []Object
	for _, item := range as[List](o.Get(path)) {
		items = append(items, Object{&unstructured.Unstructured{Object: as[Map](item)}})
	}
	return items
}

// Strings returns the strings of the list at path.
func (o Object) Strings(path string) []string {
	var items []string
	for _, item := range as[List](o.Get(path)) {
		items = append(items, as[string](item))
	}
	return items
}

func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

// Set puts value at path, making the maps on the way, and returns o. A nil value removes the field.
func (o Object) Set(path string, value any) Object {
	keys := strings.Split(path, ".")
	var parent any = o.Object
	for _, key := range keys[:len(keys)-1] {
		if child(parent, key) == nil {
			parent.(Map)[key] = Map{}
		}
		parent = child(parent, key)
	}
	if last := keys[len(keys)-1]; value == nil {
		delete(parent.(Map), last)
	} else {
		parent.(Map)[last] = Plain(value)
	}
	return o
}

// Merge applies a JSON merge patch and returns o: maps merge, nil removes a field, anything else replaces it.
func (o Object) Merge(patch Map) Object {
	merge(o.Object, as[Map](Plain(patch)))
	return o
}

func merge(into, patch Map) {
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(into, key)
		case Map:
			if as[Map](into[key]) == nil {
				into[key] = Map{}
			}
			merge(into[key].(Map), value)
		default:
			into[key] = value
		}
	}
}

// Label sets a label and returns o.
func (o Object) Label(key string, value any) Object { return o.Merge(Labels(key, value)) }

// Annotate sets an annotation and returns o.
func (o Object) Annotate(key string, value any) Object { return o.Merge(Annotations(key, value)) }

// Labels returns the merge patch that sets a label, or removes it if value is nil.
func Labels(key string, value any) Map { return Map{"metadata": Map{"labels": Map{key: value}}} }

// Annotations returns the merge patch that sets an annotation, or removes it if value is nil.
func Annotations(key string, value any) Map {
	return Map{"metadata": Map{"annotations": Map{key: value}}}
}

// AsOwner returns a reference to the object that neither controls nor blocks a deletion.
func (o Object) AsOwner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Name: o.GetName(), UID: o.GetUID()}
}

// Deleting says whether the object has been deleted and waits for its finalizers.
func (o Object) Deleting() bool { return o.GetDeletionTimestamp() != nil }

// Owners describes each owner reference, sorted, as "apiVersion Kind/name" and then " controller" and " blocking".
func (o Object) Owners() []string {
	var owners []string
	for _, ref := range o.Items("metadata.ownerReferences") {
		owner := fmt.Sprintf("%s %s/%s", ref.Str("apiVersion"), ref.Str("kind"), ref.Str("name"))
		if ref.Bool("controller") {
			owner += " controller"
		}
		if ref.Bool("blockOwnerDeletion") {
			owner += " blocking"
		}
		owners = append(owners, owner)
	}
	slices.Sort(owners)
	return owners
}

func (o Object) String() string {
	if o.Unstructured == nil {
		return "no object"
	}
	return o.GetKind() + "/" + o.GetName()
}

// A Source is one object or a builder of several.
type Source interface{ Objects() []Object }

// Objects implements Source.
func (o Object) Objects() []Object { return []Object{o} }

// Objects is a Source of any number.
type Objects []Object

// Objects implements Source.
func (objects Objects) Objects() []Object { return objects }

// Names returns the name of each.
func (objects Objects) Names() []string {
	var names []string
	for _, o := range objects {
		names = append(names, o.GetName())
	}
	return names
}
