package main

func Example() {
	main()
	// Output:
	// a stored
	// b stored
	// c stored
	// d replaced (0.91 with c)
	// e refused
	// f duplicate (1.00 with b)
}
