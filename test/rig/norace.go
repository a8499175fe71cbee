//go:build !race

package rig

const withRace = false
