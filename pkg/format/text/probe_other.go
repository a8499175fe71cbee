//go:build !amd64

package text

func probe(f *fields, slots []int32, keys []key, shift uint, out, missed []int32) int {
	return probePortable(f, slots, keys, shift, out, missed)
}
