//go:build !amd64 || purego

package topics

func vectorKernels() []kernel { return nil }
