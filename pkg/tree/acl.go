package tree

import (
	"bytes"

	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// aclID is an index into an aclTable. A negative one stands for an id that a
// fuzzy snapshot used but did not define, and counts into absent from -1.
type aclID int32

// openACL is the list of the built-in nodes, which is in no snapshot's table.
const openACL aclID = 0

func (a aclID) missing() bool { return a < 0 }

// aclTable stores each distinct list once.
type aclTable struct {
	lists  []txn.ACL
	ids    map[string]aclID
	recent aclID

	loaded   int   // how many lists there were after the snapshot's
	highest  int64 // the snapshot's highest id
	absent   []int64
	stumbled int64 // see Tree.UndefinedACL
}

func newACLTable() aclTable {
	return aclTable{lists: []txn.ACL{txn.WorldACL(31)}, ids: map[string]aclID{}}
}

func (a *aclTable) intern(acl txn.ACL) aclID {
	switch {
	case acl == nil: // a server reads the null list as the open one
		return openACL
	case a.recent != openACL && bytes.Equal(a.lists[a.recent], acl):
		return a.recent
	}
	known, ok := a.ids[string(acl)]
	if !ok {
		known = aclID(len(a.lists))
		a.lists, a.ids[string(acl)] = append(a.lists, bytes.Clone(acl)), known
	}
	a.recent = known
	return known
}

// load takes in a snapshot's table, and returns how to translate its ids.
func (a *aclTable) load(stored map[int64]txn.ACL) func(int64) aclID {
	ids, highest := map[int64]aclID{snapshot.OpenACLID: openACL}, int64(0)
	for storedID, acl := range stored {
		ids[storedID], highest = a.intern(acl), max(highest, storedID)
	}
	a.loaded, a.highest = len(a.lists), highest
	return func(storedID int64) aclID {
		if known, ok := ids[storedID]; ok {
			return known
		}
		a.absent = append(a.absent, storedID)
		return -aclID(len(a.absent))
	}
}

// need notes a look-up of an absent id. A server numbers new lists on from the
// snapshot's highest, and so may have filled the hole by now.
func (a *aclTable) need(acl aclID) {
	storedID := a.absent[-acl-1]
	if a.stumbled == 0 && (storedID <= a.highest || storedID > a.highest+int64(len(a.lists)-a.loaded)) {
		a.stumbled = storedID
	}
}
