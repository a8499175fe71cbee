//go:build norepair

package sink

// repairs is off only in the build with which the crash tests show that they can fail: it doubles rows.
const repairs = false
