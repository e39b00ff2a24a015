package main

func Example() {
	main()
	// Output:
	// acme: 201 opened ticket 1
	// acme: 409 {"error":{"code":"duplicate","message":"a near-duplicate of \"1\""},"match":{"id":"1","jaccard":0.9166666666666666,"identical":false}}
	// globex: 201 opened ticket 3
	// found acme:1 at containment 1
}
