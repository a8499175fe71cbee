package kafka

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hivetail/hivetail/pkg/config"
	"github.com/hivetail/hivetail/pkg/log/logtest"
	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func open(t testing.TB, brokers []string, options Options) *Log {
	t.Helper()
	l, err := Open(t.Context(), config.Kafka{Brokers: brokers}, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	return l
}

func TestConformance(t *testing.T) {
	t.Parallel()
	brokers := testenv.Kafka(t).Brokers
	logtest.Run(t, open(t, brokers, Options{}), open(t, brokers, Options{}))
}
