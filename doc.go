// Package simidx is the root of a near-duplicate search index. Applications
// import [github.com/simidx/simidx/index]; the command line is in cmd/simidx.
package simidx
