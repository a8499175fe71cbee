package text

import (
	"bytes"
	"slices"
)

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// lineLength is the length of the first line, with its end.
func lineLength(data []byte) int {
	for i, c := range data {
		if isLineEnd(c) {
			return i + 1 + one(c == '\r' && i+1 < len(data) && data[i+1] == '\n')
		}
	}
	return len(data)
}

// firstLines is the length of the first n lines.
func firstLines(data []byte, n int) (length int) {
	for range n {
		length += lineLength(data[length:])
	}
	return length
}

// lastLineEnd is the length of the lines that have an end.
func lastLineEnd(data []byte) int {
	end := len(data)
	for end > 0 && !isLineEnd(data[end-1]) {
		end--
	}
	return end
}

// withoutLastLines is the length of all lines but the last n.
func withoutLastLines(data []byte, n int) int {
	for ; n > 0 && len(data) > 0; n-- {
		data = bytes.TrimSuffix(bytes.TrimSuffix(data, []byte("\n")), []byte("\r"))
		data = data[:lastLineEnd(data)]
	}
	return len(data)
}

// countLines counts a last line without an end too.
func countLines(data []byte) (lines int, hasCR bool) {
	// The second look at each piece finds it in the first-level cache.
	for piece := range slices.Chunk(data, runBytes) {
		lines += bytes.Count(piece, []byte("\n"))
		hasCR = hasCR || bytes.IndexByte(piece, '\r') >= 0
	}
	if hasCR {
		eachScan(data, '\r', func(ends []int32) {
			for _, at := range ends {
				lines += one(data[at] == '\r' && (int(at)+1 == len(data) || data[at+1] != '\n'))
			}
		})
	}
	return lines + one(len(data) > 0 && !isLineEnd(data[len(data)-1])), hasCR
}

// endWithLF makes every line end with one LF, in place. data has room for one more byte.
func endWithLF(data []byte, hasCR bool) []byte {
	if len(data) > 0 && !isLineEnd(data[len(data)-1]) {
		data = append(data, '\n')
	}
	if !hasCR {
		return data
	}
	read, written := 0, 0
	eachScan(data, '\r', func(ends []int32) {
		for _, at := range ends {
			if end := int(at); end >= read { // not the LF of a CRLF
				crlf := data[end] == '\r' && end+1 < len(data) && data[end+1] == '\n'
				written += copy(data[written:], data[read:end])
				data[written] = '\n'
				read, written = end+1+one(crlf), written+1
			}
		}
	})
	return data[:written]
}
