package txn

import (
	"slices"
	"strings"
)

// Type is the operation that a transaction records.
type Type int32

// The types that ZooKeeper 3.3 to 3.9 write.
const (
	CloseSession    Type = -11
	CreateSession   Type = -10
	Error           Type = -1
	Create          Type = 1
	Delete          Type = 2
	SetData         Type = 5
	SetACL          Type = 7
	Check           Type = 13
	Multi           Type = 14
	Create2         Type = 15
	Reconfig        Type = 16
	CreateContainer Type = 19
	DeleteContainer Type = 20
	CreateTTL       Type = 21
)

// Field is one part of a body. Fields are stored in the order of these
// constants, so a type's set of fields is its whole layout.
type Field uint16

// The fields, named after the members of Op that hold them.
const (
	FieldPath Field = 1 << iota
	FieldData
	FieldACL
	FieldEphemeral
	FieldParentCVersion
	FieldTTL
	FieldVersion
	FieldTimeout
	FieldCode
	FieldPaths
	FieldOps

	nodeFields = FieldPath | FieldData | FieldACL | FieldParentCVersion
)

// Has reports whether the set f includes field.
func (f Field) Has(field Field) bool { return f&field != 0 }

const unknownName = "unknown"

type layout struct {
	name   string
	fields Field
}

// layouts is indexed from the lowest type, CloseSession.
var layouts = [...]layout{
	0:                              {"closeSession", FieldPaths},
	CreateSession - CloseSession:   {"createSession", FieldTimeout},
	Error - CloseSession:           {"error", FieldCode},
	Create - CloseSession:          {"create", nodeFields | FieldEphemeral},
	Delete - CloseSession:          {"delete", FieldPath},
	SetData - CloseSession:         {"setData", FieldPath | FieldData | FieldVersion},
	SetACL - CloseSession:          {"setACL", FieldPath | FieldACL | FieldVersion},
	Check - CloseSession:           {"check", FieldPath | FieldVersion},
	Multi - CloseSession:           {"multi", FieldOps},
	Create2 - CloseSession:         {"create2", nodeFields | FieldEphemeral},
	Reconfig - CloseSession:        {"reconfig", FieldPath | FieldData | FieldVersion},
	CreateContainer - CloseSession: {"createContainer", nodeFields},
	DeleteContainer - CloseSession: {"deleteContainer", FieldPath},
	CreateTTL - CloseSession:       {"createTTL", nodeFields | FieldTTL},
}

// Fields returns what the body of this type holds; nothing for an unknown type.
func (t Type) Fields() Field {
	if i := uint32(t - CloseSession); i < uint32(len(layouts)) {
		return layouts[i].fields
	}
	return 0
}

// Known reports whether any ZooKeeper release writes this type.
func (t Type) Known() bool { return t.Fields() != 0 }

// Creates reports whether the type adds a node.
func (t Type) Creates() bool { return t.Fields().Has(FieldParentCVersion) }

// Deletes reports whether the type removes the node at its path.
func (t Type) Deletes() bool { return t == Delete || t == DeleteContainer }

// String returns the name used in JSON, or "unknown".
func (t Type) String() string {
	if !t.Known() {
		return unknownName
	}
	return layouts[t-CloseSession].name
}

// ParseType finds a known type by its name, in any letter case.
func ParseType(name string) (t Type, ok bool) {
	for i := range layouts {
		if known := layouts[i].name; len(known) == len(name) && name != "" && (known == name || strings.EqualFold(known, name)) {
			return Type(i) + CloseSession, true
		}
	}
	return 0, false
}

// TypeNames returns the names of the known types, sorted.
func TypeNames() []string {
	var names []string
	for _, l := range layouts {
		if l.fields != 0 {
			names = append(names, l.name)
		}
	}
	slices.Sort(names)
	return names
}

// Code is the reason that a server refused a request.
type Code int32

// The codes that zklog acts on.
const (
	MarshallingError        Code = -5
	Unimplemented           Code = -6
	BadArguments            Code = -8
	NoNode                  Code = -101
	BadVersion              Code = -103
	NoChildrenForEphemerals Code = -108
	NodeExists              Code = -110
	NotEmpty                Code = -111
	SessionExpired          Code = -112
	InvalidACL              Code = -114
)

var codeNames = map[Code]string{
	0: "Ok", -1: "SystemError", -2: "RuntimeInconsistency", -3: "DataInconsistency", -4: "ConnectionLoss",
	MarshallingError: "MarshallingError", Unimplemented: "Unimplemented", -7: "OperationTimeout",
	BadArguments: "BadArguments", -12: "UnknownSession", -13: "NewConfigNoQuorum", -14: "ReconfigInProgress",
	-100: "APIError", NoNode: "NoNode", -102: "NoAuth", BadVersion: "BadVersion",
	NoChildrenForEphemerals: "NoChildrenForEphemerals", NodeExists: "NodeExists", NotEmpty: "NotEmpty",
	SessionExpired: "SessionExpired", -113: "InvalidCallback", InvalidACL: "InvalidACL", -115: "AuthFailed",
	-118: "SessionMoved", -119: "NotReadOnly", -120: "EphemeralOnLocalSession", -121: "NoWatcher",
	-122: "RequestTimeout", -123: "ReconfigDisabled", -124: "SessionClosedRequireAuth",
	-125: "QuotaExceeded", -127: "ThrottledOp",
}

// String returns ZooKeeper's name for the code, or "Unknown".
func (c Code) String() string {
	if name, ok := codeNames[c]; ok {
		return name
	}
	return "Unknown"
}
