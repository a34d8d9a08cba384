package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zklog/zklog/internal/zktest"
	"github.com/zklog/zklog/pkg/txn"
)

var open = zk.WorldACL(zk.PermAll)

// superUser lets a client read and create whatever the ACLs say.
const superUser = "super:secret"

var superSetting = "-Dzookeeper.DigestAuthenticationProvider.superDigest=" + zk.DigestACL(0, "super", "secret")[0].ID

// seen is all that a client can learn of a node.
type seen struct {
	Path string
	Data []byte
	ACL  []zk.ACL
	Stat zk.Stat
}

func byPath(a, b seen) int { return strings.Compare(a.Path, b.Path) }

func served(t *testing.T, server *zktest.Server, top string) (nodes []seen) {
	t.Helper()
	conn := server.Connect()
	zktest.Must(t, conn.AddAuth("digest", []byte(superUser)))
	for pending := []string{top}; len(pending) > 0; pending = pending[1:] {
		n := seen{Path: pending[0]}
		data, stat, dataErr := conn.Get(n.Path)
		acl, _, aclErr := conn.GetACL(n.Path)
		children, _, err := conn.Children(n.Path)
		zktest.Must(t, errors.Join(dataErr, aclErr, err))
		n.Data, n.ACL, n.Stat = data, acl, *stat
		for _, child := range children {
			if path := strings.TrimSuffix(n.Path, "/") + "/" + child; path != "/zookeeper" {
				pending = append(pending, path)
			}
		}
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, byPath)
	return nodes
}

// shown returns the same from `zklog tree`.
func shown(t *testing.T, args ...string) (nodes []seen) {
	t.Helper()
	type line struct {
		Path                                        string
		Data                                        *string
		Binary                                      []byte `json:"data_base64"`
		ACL                                         []zk.ACL
		Owner, Czxid, Mzxid, Pzxid                  txn.Zxid
		Ctime, Mtime                                time.Time
		Version, Cversion, Aversion, Size, Children int32
	}
	for _, l := range parse[line](t, strings.Join(userLines(zklog(t, append([]string{"tree", "--json"}, args...)...)), "")) {
		if l.Data != nil {
			l.Binary = []byte(*l.Data)
		}
		nodes = append(nodes, seen{l.Path, l.Binary, l.ACL, zk.Stat{
			Czxid: int64(l.Czxid), Mzxid: int64(l.Mzxid), Pzxid: int64(l.Pzxid), Ctime: l.Ctime.UnixMilli(), Mtime: l.Mtime.UnixMilli(),
			Version: l.Version, Cversion: l.Cversion, Aversion: l.Aversion, EphemeralOwner: int64(l.Owner), DataLength: l.Size, NumChildren: l.Children,
		}})
	}
	slices.SortFunc(nodes, byPath)
	return nodes
}

// steady keeps a server from changing its tree by itself during a test.
var steady = []string{superSetting, "-Dznode.container.checkIntervalMs=86400000", "minSessionTimeout=200000", "tickTime=200000"}

// requireServes starts a server on a directory, and requires the given nodes,
// reached without a complaint about digests.
func requireServes(t *testing.T, dir string, want []seen, settings ...string) *zktest.Server {
	t.Helper()
	server := zktest.Start(t, dir, slices.Concat(steady, settings)...)
	same(t, "the nodes that the server serves", served(t, server, "/"), want)
	if strings.Contains(server.Output(), "Digests are not matching") {
		t.Fatalf("the server complains:\n%s", server.Output())
	}
	return server
}

// workload makes seeded random requests from several sessions at once. Many are
// refused, which is logged too.
func workload(t *testing.T, server *zktest.Server, seed uint64, requests int) {
	t.Helper()
	var sessions sync.WaitGroup
	for session := range uint64(4) {
		conn, random := server.Connect(), rand.New(rand.NewPCG(seed, session))
		sessions.Go(func() {
			for range requests {
				request(conn, random)
			}
			if session%2 == 0 {
				conn.Close()
			}
		})
	}
	sessions.Wait()
}

func request(conn *zk.Conn, random *rand.Rand) {
	path := func() (path string) {
		for range 1 + random.IntN(3) {
			path += "/" + []string{"a", "b", "c", "d", "é", "f g"}[random.IntN(6)]
		}
		return path
	}
	data := [][]byte{nil, {}, []byte("text"), {0xff, 0, 0x42}, bytes.Repeat([]byte{'x'}, random.IntN(3000))}[random.IntN(5)]
	acl := append(zk.DigestACL(int32(1+random.IntN(31)), fmt.Sprint("user", random.IntN(3)), "password"), open...)
	switch random.IntN(12) {
	case 0, 1, 2:
		_, _ = conn.Create(path(), data, zk.FlagPersistent, open)
	case 3:
		_, _ = conn.Create(path(), data, int32(random.IntN(4)), acl)
	case 4:
		_, _ = conn.CreateContainer(path(), data, zk.FlagContainer, open)
	case 5:
		_, _ = conn.CreateTTL(path(), data, zk.FlagTTL, open, 24*time.Hour)
	case 6, 7:
		_, _ = conn.Set(path(), data, -1)
	case 8, 9:
		_ = conn.Delete(path(), -1)
	case 10:
		_, _ = conn.SetACL(path(), acl, -1)
	default:
		parent := path()
		_, _ = conn.Multi(&zk.CheckVersionRequest{Path: parent, Version: -1}, &zk.CreateRequest{Path: parent + "/s-", Data: data, Acl: open, Flags: zk.FlagSequence},
			&zk.SetDataRequest{Path: path(), Data: data, Version: -1})
	}
}
