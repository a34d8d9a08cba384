// Package zktest runs Debian's ZooKeeper on 127.0.0.1, and copies the directories
// in testdata, for tests and benchmarks.
package zktest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Version is the release in Debian 12, whose behaviour the tests expect.
const Version = "3.8.0"

// requiredKey names the variable that turns a skip for want of a server into a failure.
const requiredKey = "ZKLOG_REQUIRE_ZOOKEEPER"

const jarDir = "/usr/share/java"

// Classpath returns ZooKeeper's jars, with one of SLF4J's back ends: simple or nop.
func Classpath(logging string) string {
	jars := []string{"slf4j-" + logging, "slf4j-api", "zookeeper", "zookeeper-jute", "metrics-core", "snappy-java", "commons-cli", "commons-io"}
	for i, jar := range jars {
		jars[i] = filepath.Join(jarDir, jar+".jar")
	}
	return strings.Join(jars, string(os.PathListSeparator))
}

// JavaFlags returns what Java needs to run those jars alike on every machine.
func JavaFlags() []string {
	native, _ := filepath.Glob("/usr/lib/*/jni")
	return []string{"-Dfile.encoding=UTF-8", "-Djava.library.path=" + strings.Join(native, string(os.PathListSeparator))}
}

// Available returns why ZooKeeper cannot be run here, or nil.
func Available() error {
	for _, jar := range filepath.SplitList(Classpath("simple")) {
		if _, err := os.Stat(jar); err != nil {
			return fmt.Errorf("this needs Debian's zookeeper package: %w", err)
		}
	}
	_, err := exec.LookPath("java")
	return err
}

// Require skips a test where there is no ZooKeeper, unless the environment forbids that.
func Require(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests with a real server")
	}
	if err := Available(); err != nil && os.Getenv(requiredKey) != "" {
		t.Fatalf("%s is set, and %v", requiredKey, err)
	} else if err != nil {
		t.Skip(err)
	}
}
