package text

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestQuotedIsJSONWithoutControlCodes(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "#", "!", `"#"":"`, "plain text", `"`, `\`, "\n", "\x1b", "\x7f", "\u009b", "\u202e", "é", "§", "\u061c", "ا", "—", "значение配置", strings.Repeat("世", 90), "世", "\xff", "\ufffd", "😀"})
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		if rapid.Bool().Draw(t, "valid") {
			s = strings.ToValidUTF8(s, "")
		}
		quoted, exact := AppendQuoted(nil, []byte(s))
		var back string
		if err := json.Unmarshal(quoted, &back); err != nil || exact != utf8.ValidString(s) || back != string([]rune(s)) {
			t.Fatalf("%q became %s (exact %v): %v", s, quoted, exact, err)
		}
		if out := string(quoted) + Safe(s); strings.ContainsFunc(out, isControl) || !utf8.ValidString(out) {
			t.Fatalf("control code in %q", out)
		}
	})
}

func TestNumbersAndTimesEqualTheStandardLibrary(t *testing.T) {
	clock := Clock{Zone: time.FixedZone("", 5*3600+1800)}
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Uint64().Draw(t, "v")
		if got, want := string(AppendHex(nil, v)), fmt.Sprintf("%#x", v); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		ms := rapid.Int64Range(-1e13, 1e13).Draw(t, "ms")
		for _, ms := range []int64{ms, ms + 999, ms + 59_000, ms - 1} {
			if got, want := string(clock.Append(nil, ms)), time.UnixMilli(ms).In(clock.Zone).Format(TimeLayout); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}

func TestShellPathIsOneWord(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	for _, path := range []string{"/a/b", "a b", "it's", "$(echo x);*", "a\nb\x1b'\\", "données\xff", "~"} {
		out, err := exec.Command("bash", "-c", "printf '[%s]' "+ShellPath(path)).Output()
		if err != nil || string(out) != "["+path+"]" {
			t.Errorf("%q came back as %q: %v", path, out, err)
		}
	}
}
