package text

import "golang.org/x/sys/cpu"

// A kernel scans data[from:to], which is a whole number of 64-byte blocks and at least one.
type kernel func(data *byte, from, to int, delimiter byte, out *int32) (found, lines int)

//go:noescape
func scanAVX2(data *byte, from, to int, delimiter byte, out *int32) (found, lines int)

//go:noescape
func scanAVX512(data *byte, from, to int, delimiter byte, out *int32) (found, lines int)

func hasAVX2() bool   { return cpu.X86.HasAVX2 && cpu.X86.HasBMI1 }
func hasAVX512() bool { return cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2 }

// scan is scanPortable with the widest instructions that the processor has.
func scan(data []byte, from, to int, delimiter byte, out []int32) (found, lines int) {
	switch {
	case hasAVX512():
		return scanWith(scanAVX512, data, from, to, delimiter, out)
	case hasAVX2():
		return scanWith(scanAVX2, data, from, to, delimiter, out)
	}
	return scanPortable(data, from, to, delimiter, out)
}

func scanWith(k kernel, data []byte, from, to int, delimiter byte, out []int32) (found, lines int) {
	tail := from + (to-from)&^63
	if tail > from {
		_, _ = data[tail-1], out[tail-from+scanSlack-1] // the kernel checks no bounds
		found, lines = k(&data[0], from, tail, delimiter, &out[0])
	}
	moreFound, moreLines := scanPortable(data, tail, to, delimiter, out[found:])
	return found + moreFound, lines + moreLines
}
