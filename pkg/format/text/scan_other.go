//go:build !amd64

package text

func scan(data []byte, from, to int, delimiter byte, out []int32) (found, lines int) {
	return scanPortable(data, from, to, delimiter, out)
}
