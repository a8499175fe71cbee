package keyset

import "slices"

// source gives sorted keys, some at a time, and then none. They are valid until its next call.
type source = func() ([]key, error)

// merge visits the sources' keys in order, some at a time.
func merge(sources []source, visit func([]key) error) error {
	for len(sources) > 1 {
		// The newest runs are the smallest, so their keys are the ones to pass through most merges.
		last := len(sources) - 1
		sources = append(sources[:last-1:last-1], mergeTwo(sources[last-1], sources[last]))
	}
	for {
		keys, err := sources[0]()
		if err != nil || len(keys) == 0 {
			return err
		}
		if err := visit(keys); err != nil {
			return err
		}
	}
}

func mergeTwo(nextA, nextB source) source {
	var a, b, merged []key
	return func() (_ []key, err error) {
		if len(a) == 0 {
			if a, err = nextA(); err != nil {
				return nil, err
			}
		}
		if len(b) == 0 {
			if b, err = nextB(); err != nil {
				return nil, err
			}
		}
		if len(a) == 0 || len(b) == 0 {
			merged, a, b = append(append(merged[:0], a...), b...), nil, nil
			return merged, nil
		}
		merged = slices.Grow(merged[:0], len(a)+len(b))[:len(a)+len(b)]
		i, j := 0, 0
		for i < len(a) && j < len(b) {
			// Which comes next is a toss of a coin, so it is worked out and not branched on.
			pair := [2]key{a[i], b[j]}
			second := pair[1].before(pair[0]) & 1
			merged[i+j] = pair[second]
			i, j = i+1-int(second), j+int(second)
		}
		a, b = a[i:], b[j:]
		return merged[:i+j], nil
	}
}
