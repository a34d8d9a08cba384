package zktest

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zklog/zklog/pkg/txn"
)

// Patience is how long a test waits for what must happen. It is no measure of speed.
const Patience = 2 * time.Minute

// Server is a real ZooKeeper process. It is killed when its test ends.
type Server struct {
	Address, DataDir string

	t       testing.TB
	home    string
	flags   []string
	process *os.Process
	exited  chan struct{}
}

var portsTaken atomic.Int32

// freePort stays below the ports that the kernel hands to clients, so that a
// server can come back on the same one.
func freePort() int {
	for {
		port := 12000 + (os.Getpid()*211+int(portsTaken.Add(1)))%20000
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil && listener.Close() == nil {
			return port
		}
	}
}

// New prepares a server. A setting is a line of zoo.cfg, or a -D flag.
func New(t testing.TB, dataDir string, settings ...string) *Server {
	t.Helper()
	Require(t)
	port := freePort()
	s := &Server{Address: fmt.Sprintf("127.0.0.1:%d", port), DataDir: dataDir, t: t, home: t.TempDir()}
	config := fmt.Sprintf("dataDir=%s\nclientPort=%d\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\ntickTime=500\ninitLimit=60\nsyncLimit=60\n"+
		"maxSessionTimeout=300000\nmaxClientCnxns=0\npreAllocSize=16\nforceSync=no\nextendedTypesEnabled=true\n", dataDir, port)
	for _, setting := range settings {
		if strings.HasPrefix(setting, "-D") {
			s.flags = append(s.flags, setting)
		} else {
			config += setting + "\n"
		}
	}
	Must(t, os.WriteFile(filepath.Join(s.home, "zoo.cfg"), []byte(config), 0o600))
	t.Cleanup(s.Kill)
	return s
}

// Start starts a standalone server, and waits until it serves.
func Start(t testing.TB, dataDir string, settings ...string) *Server {
	t.Helper()
	s := New(t, dataDir, settings...)
	s.Restart()
	return s
}

// NewEnsemble prepares a member for each directory.
func NewEnsemble(t testing.TB, dataDirs []string, settings ...string) []*Server {
	t.Helper()
	for i := range dataDirs {
		settings = append(settings, fmt.Sprintf("server.%d=127.0.0.1:%d:%d", i+1, freePort(), freePort()))
	}
	members := make([]*Server, len(dataDirs))
	for i, dir := range dataDirs {
		Must(t, os.WriteFile(filepath.Join(dir, "myid"), fmt.Append(nil, i+1), 0o600))
		members[i] = New(t, dir, append(settings, "standaloneEnabled=false")...)
	}
	return members
}

// Launch starts the process.
func (s *Server) Launch() {
	s.t.Helper()
	output, err := os.Create(filepath.Join(s.home, "output"))
	Must(s.t, err)
	defer output.Close()
	args := append(append(JavaFlags(), s.flags...), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dzookeeper.jmx.log4j.disable=true",
		"-cp", Classpath("simple"), "org.apache.zookeeper.server.quorum.QuorumPeerMain", filepath.Join(s.home, "zoo.cfg"))
	java := exec.Command("java", args...)
	java.Stdout, java.Stderr = output, output
	Must(s.t, java.Start())
	exited := make(chan struct{})
	s.process, s.exited = java.Process, exited
	go func() {
		_ = java.Wait() // the tests go by its output
		close(exited)
	}()
}

// Await waits until the server serves, and returns its zxid; or until it has exited.
func (s *Server) Await() (zxid txn.Zxid, serves bool) {
	s.t.Helper()
	Eventually(s.t, "the server serves or exits", func() bool {
		select {
		case <-s.exited:
			return true
		default:
			zxid, serves = s.Zxid()
			return serves
		}
	})
	return zxid, serves
}

// Restart kills the server if it runs, starts it, and returns the zxid that it reaches.
func (s *Server) Restart() txn.Zxid {
	s.t.Helper()
	s.Kill()
	s.Launch()
	zxid, serves := s.Await()
	if !serves {
		s.t.Fatalf("the server does not start:\n%s", s.Output())
	}
	return zxid
}

// Zxid asks the server for its last zxid.
func (s *Server) Zxid() (zxid txn.Zxid, serves bool) {
	zxid, err := txn.ParseZxid(s.status("Zxid"))
	return zxid, err == nil
}

// Leads reports whether the server is its ensemble's leader.
func (s *Server) Leads() bool { return s.status("Mode") == "leader" }

// status returns a line of the answer to srvr, or nothing.
func (s *Server) status(label string) string {
	conn, err := net.Dial("tcp", s.Address)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, "srvr")
	answer, _ := io.ReadAll(conn)
	_, rest, _ := strings.Cut(string(answer), label+": ")
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

// Kill ends the process as a power cut would.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Kill() // it may have exited
		<-s.exited
		s.process = nil
	}
}

// Output returns what the server has logged since it was last launched.
func (s *Server) Output() string {
	output, _ := os.ReadFile(filepath.Join(s.home, "output"))
	return string(output)
}

// Connect opens a session that outlasts the test's restarts.
func (s *Server) Connect() *zk.Conn {
	s.t.Helper()
	conn, _, err := zk.Connect([]string{s.Address}, 5*time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)), zk.WithMaxConnBufferSize(8<<20))
	Must(s.t, err)
	s.t.Cleanup(func() { go conn.Close() }) // closing waits a second for a server that is gone
	Eventually(s.t, "the client has a session", func() bool { return conn.State() == zk.StateHasSession })
	return conn
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
