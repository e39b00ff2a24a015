//go:build (!amd64 && !arm64) || purego

package topics

func vectorKernels() []kernel { return nil }
