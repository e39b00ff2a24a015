//go:build purego || !(amd64 || arm64)

package analysis

func classify(text []byte, blocks []block) { classifyGo(text, blocks) }
