//go:build !norepair

package sink

// repairs says that a start asks ClickHouse which rows it has.
const repairs = true
