package records

import "fmt"

// mostHeld is how much memory the records that lack a named field may take before
// the name is taken for misspelt.
const mostHeld, recordOverhead = 64 << 20, 128

func (in *Input) checkFields() error {
	if !in.survey.records || in.plan.required&^in.survey.found == 0 {
		return nil
	}
	err := in.plan.missing(in.survey.found, in.survey.names(in.plan))
	if err != nil && len(in.files) == 1 {
		return &Error{Path: in.files[0].name, Err: err}
	}
	return err
}

// confirming wraps yield so that it gets no record before each named field has been
// seen. The result takes a nil batch with a nil error for the end of the input.
func (in *Input) confirming(yield func(*Batch, error) bool) func(*Batch, error) bool {
	var held []*Batch
	bytes := 0
	return func(b *Batch, err error) bool {
		if b == nil {
			return err == nil || yield(nil, err)
		}
		held = append(held, b)
		if missing := in.checkFields(); missing != nil && (in.options.Confirm || !b.files[0].pipe) {
			bytes += len(b.raw)
			for i := range b.Records {
				bytes += recordOverhead + len(b.Records[i].Text)
			}
			if bytes > mostHeld {
				yield(nil, fmt.Errorf("%w (going by the first %d MB)", missing, in.done.Load()/1e6+1))
				return false
			}
			return true
		}
		for i, b := range held {
			if held[i] = nil; !yield(b, nil) {
				return false
			}
		}
		held, bytes = held[:0], 0
		return true
	}
}
