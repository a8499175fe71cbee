package devstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/ebitengine/purego"
)

const (
	chdbVersion = "26.7.3-stable.1"
	// libraryVariable holds the path of libchdb in a child that is to be ClickHouse.
	libraryVariable = "HIVETAIL_DEVSTACK_LIBCHDB"
	// serveForever opens the ports, then keeps the command from ending.
	serveForever = "SYSTEM START LISTEN HTTP; SYSTEM START LISTEN TCP; " +
		"SELECT sleep(1) FROM system.numbers SETTINGS max_block_size=1 FORMAT Null"
)

// RunChild must be called first in main or TestMain by a program that starts ClickHouse, which
// runs as a second copy of that program. In that copy it serves until killed, and returns only an
// error, on which the caller exits. Anywhere else it returns nil at once.
func RunChild() error {
	path := os.Getenv(libraryVariable)
	if path == "" {
		return nil
	}
	runtime.LockOSThread() // ClickHouse keeps state in its first thread
	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("loading ClickHouse: %w", err)
	}
	var query func(argc int32, argv **byte) uintptr
	var errorOf func(result uintptr) string
	purego.RegisterLibFunc(&query, library, "chdb_query_cmdline")
	purego.RegisterLibFunc(&errorOf, library, "chdb_result_error")

	var argv []*byte
	for _, arg := range append([]string{"clickhouse"}, os.Args[1:]...) {
		argv = append(argv, &append([]byte(arg), 0)[0])
	}
	argv = append(argv, nil)
	result := query(int32(len(argv)-1), &argv[0])
	runtime.KeepAlive(argv)
	return errors.New("ClickHouse stopped: " + errorOf(result))
}

// installChdb returns the path of libchdb, ClickHouse's own embeddable build.
func installChdb(ctx context.Context) (string, error) {
	platform, ok := map[string]string{
		"linux/amd64":  "linux-x64-gnu",
		"linux/arm64":  "linux-arm64-gnu",
		"darwin/amd64": "darwin-x64",
		"darwin/arm64": "darwin-arm64",
	}[runtime.GOOS+"/"+runtime.GOARCH]
	if !ok {
		return "", fmt.Errorf("ClickHouse has no library for %s/%s: put a clickhouse binary on PATH", runtime.GOOS, runtime.GOARCH)
	}
	name := "@chdb/lib-" + platform
	dir, err := fromNPM("chdb-"+chdbVersion, name+"@"+chdbVersion).install(ctx)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "node_modules", name, "libchdb.so"), nil
}

// chdbCommand runs this program again, as ClickHouse.
func chdbCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	if os.Getenv(libraryVariable) != "" {
		return nil, errors.New("this program starts ClickHouse but does not call devstack.RunChild first")
	}
	library, err := installChdb(ctx)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, append(args, "--query="+serveForever)...)
	cmd.Env = append(os.Environ(), libraryVariable+"="+library)
	return cmd, nil
}
