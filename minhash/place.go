package minhash

// Place returns where [Set.Distinct] has a shingle, or -1 if the set lacks it.
func (s *Set) Place(shingle uint64) int { return s.own.find(shingle) }
