package vcenter

// VMware's schema, read from govmomi's generated types.

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/vmware/govmomi/vim25/types"
)

var (
	refType   = reflect.TypeFor[ref]()
	timeType  = reflect.TypeFor[time.Time]()
	bytesType = reflect.TypeFor[[]byte]()
	anyType   = reflect.TypeFor[types.AnyType]()

	builtinTypes = map[string]reflect.Type{
		"string": reflect.TypeFor[string](), "boolean": reflect.TypeFor[bool](),
		"byte": reflect.TypeFor[int8](), "short": reflect.TypeFor[int16](), "int": reflect.TypeFor[int32](), "long": reflect.TypeFor[int64](),
		"float": reflect.TypeFor[float32](), "double": reflect.TypeFor[float64](), "dateTime": timeType, "base64Binary": bytesType,
	}

	// The schema declares these members as strings, but vCenter takes only an enumeration's values.
	stringEnums = map[string]reflect.Type{
		"diskMoveType":      reflect.TypeFor[types.VirtualMachineRelocateDiskMoveOptions](),
		"diskMode":          reflect.TypeFor[types.VirtualDiskMode](),
		"ftEncryptionMode":  reflect.TypeFor[types.VirtualMachineConfigSpecEncryptedFtModes](),
		"migrateEncryption": reflect.TypeFor[types.VirtualMachineConfigSpecEncryptedVMotionModes](),
	}

	memberCache sync.Map // reflect.Type to []member
)

// schemaType finds a type by its name, with or without a prefix. The prefix is not resolved, since govmomi writes
// "xsd:" without declaring it and vCenter accepts that.
func schemaType(pbm bool, name string) (reflect.Type, bool) {
	prefix, local, prefixed := strings.Cut(name, ":")
	if !prefixed {
		local = name
	}
	if prefixed && (prefix == "xsd" || prefix == "xs") {
		kind, ok := builtinTypes[local]
		return kind, ok
	}
	kind, ok := types.TypeFunc()("pbm:" + local)
	if !ok || !pbm {
		kind, ok = types.TypeFunc()(local)
	}
	// govmomi also registers its own BaseX names.
	return kind, ok && kind.Name() == local
}

type member struct {
	name               string
	kind               reflect.Type
	required, repeated bool
}

// membersOf lists a type's elements in schema order, inherited ones first.
func membersOf(kind reflect.Type) []member {
	if cached, ok := memberCache.Load(kind); ok {
		return cached.([]member)
	}
	var members []member
	for field := range kind.Fields() {
		if field.Anonymous && field.Type.Kind() == reflect.Struct {
			members = append(members, membersOf(field.Type)...)
			continue
		}
		tag := strings.Split(field.Tag.Get("xml"), ",")
		m := member{name: tag[0], kind: field.Type, required: !slices.Contains(tag, "omitempty") && field.Type != anyType}
		switch {
		case m.kind.Kind() == reflect.Pointer:
			m.kind, m.required = m.kind.Elem(), false
		case m.kind.Kind() == reflect.Slice && m.kind != bytesType:
			m.kind, m.repeated = m.kind.Elem(), true
		}
		if enum, ok := stringEnums[m.name]; ok && m.kind.Kind() == reflect.String {
			m.kind = enum
		}
		members = append(members, m)
	}
	memberCache.Store(kind, members)
	return members
}

func checkScalar(kind reflect.Type, text string) error {
	if enum, ok := reflect.Zero(kind).Interface().(interface{ Strings() []string }); ok {
		if !slices.Contains(enum.Strings(), text) {
			return fmt.Errorf("%q is not a %s", text, kind.Name())
		}
		return nil
	}
	var err error
	value := strings.TrimSpace(text)
	switch kind.Kind() {
	case reflect.Bool:
		if !slices.Contains([]string{"true", "false", "1", "0"}, value) {
			err = strconv.ErrSyntax
		}
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64, reflect.Uint8:
		_, err = strconv.ParseInt(value, 10, kind.Bits())
	case reflect.Float32, reflect.Float64:
		_, err = strconv.ParseFloat(value, kind.Bits())
	case reflect.Slice:
		_, err = base64.StdEncoding.DecodeString(value)
	case reflect.Struct:
		if kind == timeType {
			_, err = time.Parse(time.RFC3339, value)
		} else if value == "" {
			err = strconv.ErrSyntax
		}
	}
	if err != nil {
		return fmt.Errorf("%q is not a valid %s", text, kind)
	}
	return nil
}
