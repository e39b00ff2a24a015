// Package tree holds one tree of an LSH forest in memory, and knows how its keys
// are laid out.
package tree

// MaxDepth is the number of fields in a key.
const MaxDepth = 8

// freeBits[d] is how many low bits of a key lie below its first d fields. The top
// 4 bits are the tree, and the fields have 20, 12, 8, 6, 4, 4, 3 and 3.
var freeBits = [MaxDepth + 1]uint8{60, 40, 28, 20, 14, 10, 6, 3, 0}

// FieldBits returns the width of a key's field, counting from zero.
func FieldBits(field int) int { return int(freeBits[field] - freeBits[field+1]) }

// Bucket returns the least and greatest key that share key's first depth fields.
func Bucket(key uint64, depth int) (low, high uint64) {
	free := uint64(1)<<(freeBits[depth]&63) - 1
	return key &^ free, key | free
}
