package storage_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/fault"
	"github.com/hivetail/hivetail/pkg/storage"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func throughProxy(t *testing.T) (place, *testenv.TCPProxy) {
	t.Helper()
	dir := testenv.HDFS(t)
	proxy := testenv.Proxy(t, dir.Server.NameNodes[0])
	return resolve(t, config.HDFS{}, "hdfs://"+proxy.Addr()+dir.Dir), proxy
}

func requireOutage(t *testing.T, err error) {
	t.Helper()
	require.True(t, fault.IsUnavailable(err), "not an outage: %v", err)
	require.NotContains(t, err.Error(), "\n")
	t.Log(err)
}

func TestANameNodeOutageIsReportedAndThenForgotten(t *testing.T) {
	p, proxy := throughProxy(t)
	entry := p.write(t, "f")
	proxy.Drop()
	require.Equal(t, entry, p.stat(t, "f"))

	proxy.Refuse()
	_, err := p.List(t.Context(), p.dir)
	requireOutage(t, err)
	require.ErrorContains(t, err, proxy.Addr())
	proxy.Resume()
	require.Equal(t, entry, p.stat(t, "f"))
}

func TestASilentNameNodeIsGivenUpOn(t *testing.T) {
	p, proxy := throughProxy(t)
	storage.SetPatience(p.FS, 50*time.Millisecond)
	proxy.Stall()
	_, err := p.Stat(t.Context(), p.dir)
	requireOutage(t, err)
}

func TestCancellingEndsACallThatHasNoReply(t *testing.T) {
	p, proxy := throughProxy(t)
	storage.SetPatience(p.FS, time.Hour)
	p.stat(t, ".")
	proxy.Stall()
	for range 2 { // on an open connection, then on a new one
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err := p.Stat(ctx, p.dir)
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
}

func TestARenameWhoseReplyIsLostSucceeds(t *testing.T) {
	p, proxy := throughProxy(t)
	p.write(t, "staged/part")
	lost := proxy.LoseReplyTo(func(request []byte) bool { return bytes.Contains(request, []byte("rename2")) })
	require.NoError(t, p.Rename(t.Context(), p.path("staged"), p.path("done")))
	<-lost
	require.False(t, p.stat(t, "done/part").Dir)
}

func TestCallsMoveToTheOtherNameNode(t *testing.T) {
	dir := testenv.HDFS(t)
	first, second := testenv.Proxy(t, dir.Server.NameNodes[0]), testenv.Proxy(t, dir.Server.NameNodes[0])
	configurePair(t, first.Addr(), second.Addr())
	p := resolve(t, config.HDFS{}, "hdfs://"+dir.Dir)
	for _, down := range []*testenv.TCPProxy{first, second, first} {
		down.Refuse()
		require.True(t, p.stat(t, ".").Dir)
		down.Resume()
	}
}
