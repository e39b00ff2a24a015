package main

func Example() {
	main()
	// Output:
	// opened 1
	// 2 repeats 1
	// opened 3
	// see also 1: Jaccard 0.75, 2 characters differ
}
