package main

func Example() {
	main()
	// Output:
	// 8 distinct notes
	// topic 0: dough bread flour
	// topic 1: star planet telescope
	// "Is the oven hot enough to bake?" is in topic 0
}
