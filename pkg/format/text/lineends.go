package text

import "bytes"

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
	const piece = 16 << 10 // the second look finds it in the first-level cache
	for rest := data; len(rest) > 0; rest = rest[min(piece, len(rest)):] {
		p := rest[:min(piece, len(rest))]
		lines += bytes.Count(p, []byte("\n"))
		for at := 0; ; {
			i := bytes.IndexByte(p[at:], '\r')
			if i < 0 {
				break
			}
			at += i + 1
			hasCR = true
			lines += one(at == len(rest) || rest[at] != '\n')
		}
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
	out := data[:0]
	for {
		line, rest, found := bytes.Cut(data, []byte("\r"))
		if out = append(out, line...); !found {
			return out
		}
		out = append(out, '\n')
		data = rest[one(len(rest) > 0 && rest[0] == '\n'):]
	}
}
