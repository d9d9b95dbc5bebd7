package vcenter

// The shape check: a request is walked beside the schema, which govmomi's generated structs carry.

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
)

const (
	envelopeNamespace = "http://schemas.xmlsoap.org/soap/envelope/"
	instanceNamespace = "http://www.w3.org/2001/XMLSchema-instance"
	maxDepth          = 64
)

type element struct {
	xml.StartElement
	text     string
	children []*element
}

func parseXML(text []byte) (*element, error) {
	decoder, open := xml.NewDecoder(bytes.NewReader(text)), []*element{{}}
	for {
		token, err := decoder.Token()
		if err == io.EOF && len(open[0].children) == 1 {
			return open[0].children[0], nil
		} else if err == io.EOF {
			return nil, errors.New("there must be one root element")
		} else if err != nil {
			return nil, err
		}
		parent := open[len(open)-1]
		switch t := token.(type) {
		case xml.StartElement:
			if len(open) > maxDepth {
				return nil, fmt.Errorf("elements are nested more than %d deep", maxDepth)
			}
			child := &element{StartElement: t.Copy()}
			parent.children, open = append(parent.children, child), append(open, child)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.text += string(t)
		}
	}
}

// CheckShape reports the first place where a SOAP or PBM request breaks VMware's schema.
//
// It is stricter than XML Schema in one way: where subtypes are possible it wants xsi:type even for the base type,
// without which vcsim drops the element in silence. It cannot tell that a boolean or number is required where govmomi
// holds it by pointer.
func CheckShape(request []byte) error {
	envelope, err := parseXML(request)
	if err != nil {
		return fmt.Errorf("the request is not XML: %w", err)
	}
	parts := envelope.children
	if len(parts) > 0 && parts[0].Name == (xml.Name{Space: envelopeNamespace, Local: "Header"}) {
		parts = parts[1:]
	}
	if envelope.Name != (xml.Name{Space: envelopeNamespace, Local: "Envelope"}) || len(parts) != 1 ||
		parts[0].Name != (xml.Name{Space: envelopeNamespace, Local: "Body"}) || len(parts[0].children) != 1 {
		return errors.New("the request is not a SOAP Envelope whose Body holds one method")
	}
	method := parts[0].children[0]
	c := shapeChecker{pbm: method.Name.Space == "urn:pbm"}
	kind, ok := schemaType(c.pbm, method.Name.Local)
	if !ok || kind.Kind() != reflect.Struct || !slices.ContainsFunc(membersOf(kind), func(m member) bool { return m.name == "_this" }) {
		return fmt.Errorf("%s: unknown method", method.Name.Local)
	}
	return c.element(method.Name.Local, method, kind)
}

type shapeChecker struct{ pbm bool }

func (c shapeChecker) element(path string, e *element, declared reflect.Type) error {
	if e.Name.Space != "urn:vim25" && !(c.pbm && e.Name.Space == "urn:pbm") {
		return fmt.Errorf("%s: wrong namespace %q", path, e.Name.Space)
	}
	var instanceType, objectType string
	for _, attr := range e.Attr {
		switch {
		case attr.Name.Space == "xmlns" || attr.Name == xml.Name{Local: "xmlns"} || attr.Name == xml.Name{Local: "serverGuid"}:
		case attr.Name == xml.Name{Space: instanceNamespace, Local: "type"}:
			instanceType = attr.Value
		case attr.Name == xml.Name{Local: "type"}:
			objectType = attr.Value
		default:
			return fmt.Errorf("%s: unknown attribute %s of namespace %q", path, attr.Name.Local, attr.Name.Space)
		}
	}
	kind, err := c.resolve(declared, instanceType)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if kind == refType && objectType == "" {
		return fmt.Errorf("%s: a reference needs the attribute type", path)
	} else if kind != refType && objectType != "" {
		return fmt.Errorf("%s: unknown attribute type; xsi:type may be meant", path)
	}
	if kind.Kind() == reflect.Struct && kind != refType && kind != timeType {
		return c.members(path, e, kind)
	}
	if len(e.children) > 0 {
		return fmt.Errorf("%s/%s: unknown element", path, e.children[0].Name.Local)
	}
	if err := checkScalar(kind, e.text); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// resolve returns the type that an element has, given the declared one and its xsi:type.
func (c shapeChecker) resolve(declared reflect.Type, instanceType string) (reflect.Type, error) {
	open := declared.Kind() == reflect.Interface
	if instanceType == "" {
		if open {
			return nil, errors.New("missing xsi:type")
		}
		return declared, nil
	}
	kind, ok := schemaType(c.pbm, instanceType)
	if !ok {
		return nil, fmt.Errorf("unknown xsi:type %q", instanceType)
	}
	if kind != declared && !(open && reflect.PointerTo(kind).Implements(declared)) {
		return nil, fmt.Errorf("xsi:type %q is not a %s", instanceType, strings.TrimPrefix(declared.Name(), "Base"))
	}
	return kind, nil
}

func (c shapeChecker) members(path string, e *element, kind reflect.Type) error {
	if strings.TrimSpace(e.text) != "" {
		return fmt.Errorf("%s: text where elements belong", path)
	}
	members, seen, last := membersOf(kind), map[string]bool{}, -1
	for _, child := range e.children {
		name := child.Name.Local
		at := path + "/" + name
		i := slices.IndexFunc(members, func(m member) bool { return m.name == name })
		switch {
		case i < 0:
			return fmt.Errorf("%s: unknown element in %s", at, kind.Name())
		case i < last:
			return fmt.Errorf("%s: out of order, it belongs before %s", at, members[last].name)
		case i == last && !members[i].repeated:
			return fmt.Errorf("%s: may appear only once", at)
		}
		seen[name], last = true, i
		if err := c.element(at, child, members[i].kind); err != nil {
			return err
		}
	}
	for _, m := range members {
		if m.required && !seen[m.name] {
			return fmt.Errorf("%s/%s: required element is missing", path, m.name)
		}
	}
	return nil
}
