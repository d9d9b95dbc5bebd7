package main

// The control port, which maps JSON requests onto the methods of vcenter.VCenter.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"capv-rs/e2e/internal/fakes/vcenter"
)

// These make sense only inside a process.
var localMethods = []string{"Close", "Admin", "AdminREST", "AfterCall"}

func control(vc *vcenter.VCenter) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		name := strings.TrimPrefix(r.URL.Path, "/")
		result, err := callMethod(vc, name, r.Body)
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			result = map[string]string{"error": fmt.Sprintf("%s: %s", name, err)}
		}
		_ = json.NewEncoder(w).Encode(result)
	}
}

func callMethod(vc *vcenter.VCenter, name string, body io.Reader) (result any, err error) {
	method := reflect.ValueOf(vc).MethodByName(name)
	if !method.IsValid() || slices.Contains(localMethods, name) {
		return nil, fmt.Errorf("no such method")
	}
	args, err := decodeArguments(method.Type(), body)
	if err != nil {
		return nil, err
	}
	// The fault methods panic on a mistake in the test.
	defer func() {
		if mistake := recover(); mistake != nil {
			err = fmt.Errorf("%v", mistake)
		}
	}()
	call := method.Call
	if method.Type().IsVariadic() {
		call = method.CallSlice
	}
	for _, value := range call(args) {
		if value.Type() == reflect.TypeFor[error]() {
			err, _ = value.Interface().(error)
		} else {
			result = value.Interface()
		}
	}
	return result, err
}

func decodeArguments(method reflect.Type, body io.Reader) (args []reflect.Value, err error) {
	var texts []json.RawMessage
	if err := json.NewDecoder(body).Decode(&texts); err != nil && err != io.EOF {
		return nil, fmt.Errorf("the body must be a JSON array of arguments: %w", err)
	}
	if len(texts) > method.NumIn() {
		return nil, fmt.Errorf("it takes %d arguments, not %d", method.NumIn(), len(texts))
	}
	for i := range method.NumIn() {
		arg := reflect.New(method.In(i))
		if i < len(texts) {
			decoder := json.NewDecoder(bytes.NewReader(texts[i]))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(arg.Interface()); err != nil {
				return nil, fmt.Errorf("argument %d: %w", i+1, err)
			}
		}
		args = append(args, arg.Elem())
	}
	return args, nil
}
