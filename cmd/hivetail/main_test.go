package main

import (
	"testing"

	"github.com/hivetail/hivetail/pkg/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
