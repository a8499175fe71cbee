//go:build !linux

package keyset

func adviseHugePages([]byte) {}
