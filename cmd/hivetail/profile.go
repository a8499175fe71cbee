package main

import (
	"errors"
	"os"
	"runtime/pprof"
)

// profile writes a CPU profile to the file that HIVETAIL_CPU_PROFILE names, if it is set, while work runs.
func profile(work func() error) error {
	name := os.Getenv("HIVETAIL_CPU_PROFILE")
	if name == "" {
		return work()
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
