package devstack_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/devstack"
	"github.com/hivetail/hivetail/pkg/testenv"
)

const ownerVariable = "DEVSTACK_TEST_OWNER_DIR"

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAServerDiesWithAnOwnerThatIsKilled(t *testing.T) {
	if dir := os.Getenv(ownerVariable); dir != "" {
		server, err := devstack.StartClickHouse(context.Background(), dir, devstack.ClickHouseOptions{})
		require.NoError(t, err)
		fmt.Println(server.HTTPAddr)
		_, err = io.Copy(io.Discard, os.Stdin)
		require.NoError(t, err)
		server.Close()
		return
	}
	if err := devstack.InstallClickHouse(t.Context()); err != nil {
		testenv.Skip(t, err.Error())
	}
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	owner.Env = append(os.Environ(), ownerVariable+"="+t.TempDir(), "TMPDIR="+t.TempDir())
	_, err := owner.StdinPipe()
	require.NoError(t, err)
	output, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	addr, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	listening := func() bool {
		conn, err := net.Dial("tcp", strings.TrimSpace(addr))
		return err == nil && conn.Close() == nil
	}
	require.True(t, listening())

	require.NoError(t, owner.Process.Kill())
	require.ErrorContains(t, owner.Wait(), "killed")
	require.Eventually(t, func() bool { return !listening() }, time.Minute, 10*time.Millisecond)
}
