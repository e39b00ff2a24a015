package main

func Example() {
	main()
	// Output:
	// like sourdough: pizza, at 0.16, for words such as "hot"
	// like sourdough: rye, at 0.15, for words such as "starter"
	// for cat: rye
	//   because cat gave 5 to sourdough
}
