// Package rerank says exactly how alike two documents are.
//
// For two texts, [Compare] gives every measure, an alignment and the shared
// passages. For one query and many candidates, a [Scorer] computes only the
// measures asked for, and a [Rank] orders the results. [EditDistance] and [Align]
// are Levenshtein's measure alone. For features that are not text there are
// [Vector], [SetOverlap], [KendallTau] and [JensenShannon].
//
// No measure is an estimate, and none is NaN on text or on finite numbers.
package rerank
