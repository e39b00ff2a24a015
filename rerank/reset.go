package rerank

// Reset makes the Scorer, which may be the zero value, what [NewScorer] would
// return, and keeps its memory.
func (s *Scorer) Reset(query string, options Options) (err error) {
	s.text, s.options, s.shingled, s.counted = query, options, false, false
	s.want, s.order, err = options.wanted()
	return err
}
