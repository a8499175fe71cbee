package text

import "unsafe"

//go:noescape
func probeKernel(data *byte, bounds *int32, stride int, slots *int32, keys *key, shift uint, masks *byte, out, missed *int32, rows int) int

// probe is probePortable in half as many instructions.
func probe(f *fields, slots []int32, keys []key, shift uint, out, missed []int32) int {
	if len(out) == 0 {
		return 0
	}
	// The kernel checks no bounds.
	_, _, _ = f.bounds[(len(out)-1)*f.stride+1], slots[^uint64(0)>>shift], missed[len(out)-1]
	return probeKernel(unsafe.SliceData(f.data), &f.bounds[0], 4*f.stride, &slots[0], &keys[0], shift, unsafe.StringData(keepBytes), &out[0], &missed[0], len(out))
}
