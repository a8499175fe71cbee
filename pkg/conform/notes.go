package conform

// change is a set of things done to one value.
type change uint8

const (
	defaulted change = 1 << iota
	clamped
	emptied
	nulled
)

func (c change) count(into *Changes) {
	if c&defaulted != 0 {
		into.Defaulted++
	}
	if c&clamped != 0 {
		into.Clamped++
	}
	if c&emptied != 0 {
		into.Emptied++
	}
	if c&nulled != 0 {
		into.Nulled++
	}
}

// notes records what befell each value of an array. It costs nothing while all of them fit.
type notes struct {
	length  int
	changes []change
	reasons []string
}

func (n *notes) any() bool { return n.changes != nil || n.reasons != nil }

func (n *notes) change(i int) change {
	if n.changes == nil {
		return 0
	}
	return n.changes[i]
}

func (n *notes) reason(i int) string {
	if n.reasons == nil {
		return ""
	}
	return n.reasons[i]
}

func (n *notes) mark(i int, c change) {
	if n.changes == nil {
		n.changes = make([]change, n.length)
	}
	n.changes[i] |= c
}

// reject keeps the first reason given for a value.
func (n *notes) reject(i int, reason string) {
	if n.reasons == nil {
		n.reasons = make([]string, n.length)
	}
	if n.reasons[i] == "" {
		n.reasons[i] = reason
	}
}

// inherit gives value i the notes of one of its parts, or of its dictionary entry.
func (n *notes) inherit(i int, from *notes, part int) {
	if c := from.change(part); c != 0 {
		n.mark(i, c)
	}
	if reason := from.reason(part); reason != "" {
		n.reject(i, reason)
	}
}
