package codec

import "unsafe"

// wholeRepeats holds for each short distance its largest multiple up to 16.
const wholeRepeats = "\x00\x10\x10\x0f\x10\x0f\x0c\x0e\x10\x09\x0a\x0b\x0c\x0d\x0e\x0f"

// decode reads symbols until the block ends, the run is full or the input is nearly used up. It
// reports false for a code or a distance that cannot be.
//
// It checks no bounds. Each round loads eight bytes from at most eight bytes before the input's
// end, starts writing inside the run, and writes less than overrun.
func (f *inflater) decode(r *bitReader) (ok bool) {
	in, lastLoad := unsafe.Pointer(unsafe.SliceData(r.in)), len(r.in)-8
	at, written := r.at/8+7, f.written
	// next holds the following count bits. Those above them are the input's too, or zero.
	next, count := r.peek(), uint32(56-r.at%8)
	entry := f.literals[next%(1<<literalRoot)]
	for ok = true; at <= lastLoad && written < history+outputRun; {
		next |= *(*uint64)(unsafe.Add(in, at)) << (count & 63)
		at += int(^count >> 3 & 7)
		count |= 56 // enough for a length and a distance, or for two literals, and the next code

		to := unsafe.Add(unsafe.Pointer(&f.window), written)
		if entry&isLiteral != 0 {
			*(*byte)(to) = byte(entry >> 16)
			next, count, written = next>>(entry&63), count-entry, written+1
			if entry = f.literals[next%(1<<literalRoot)]; entry&isLiteral != 0 {
				*(*byte)(unsafe.Add(to, 1)) = byte(entry >> 16)
				next, count, written = next>>(entry&63), count-entry, written+1
				entry = f.literals[next%(1<<literalRoot)]
			}
			continue
		}
		if entry&(isSubtable|isEnd|isInvalid) != 0 {
			if entry&isSubtable != 0 {
				entry = f.literals.below(entry, next, literalRoot)
				continue
			}
			count -= entry
			f.inBlock, ok = false, entry&isEnd != 0
			break
		}
		length := valueOf(entry, next)
		next, count = next>>(entry&63), count-entry
		if entry = f.distances[next%(1<<distanceRoot)]; entry&isSubtable != 0 {
			entry = f.distances.below(entry, next, distanceRoot)
		}
		back := valueOf(entry, next)
		next, count = next>>(entry&63), count-entry
		if entry&isInvalid != 0 || back > written {
			ok = false
			break
		}
		entry = f.literals[next%(1<<literalRoot)] // all 64 bits were loaded, so 16 are left
		written += length

		from := unsafe.Add(to, -back)
		if back < 16 {
			for i := range min(length, 16) {
				*(*byte)(unsafe.Add(to, i)) = *(*byte)(unsafe.Add(from, i))
			}
			// The match repeats itself, so a multiple of its distance serves as well.
			for i := 16; i < length; i += 8 {
				*(*uint64)(unsafe.Add(to, i)) = *(*uint64)(unsafe.Add(to, i-int(wholeRepeats[back%16])))
			}
			continue
		}
		for i := 0; i < length; i += 32 {
			*(*[2]uint64)(unsafe.Add(to, i)) = *(*[2]uint64)(unsafe.Add(from, i))
			*(*[2]uint64)(unsafe.Add(to, i+16)) = *(*[2]uint64)(unsafe.Add(from, i+16))
		}
	}
	// Whole entries were subtracted from count, so only its lowest six bits mean anything.
	r.at, f.written = 8*at-int(count&63), written
	return ok
}
