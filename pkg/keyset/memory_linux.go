package keyset

import "golang.org/x/sys/unix"

func adviseHugePages(mapped []byte) {
	_ = unix.Madvise(mapped, unix.MADV_HUGEPAGE) // a kernel without them is only slower
}
