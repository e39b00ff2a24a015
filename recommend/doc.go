// Package recommend suggests what to read, watch or buy next.
//
// [Content] works from text. It finds the documents of an index that are nearest
// to some liked ones by TF-IDF cosine, and follows the index as it changes.
//
// [Model] works from ratings. [Train] fits item-item neighbours, user-user
// neighbours or a matrix factorisation; the model predicts ratings and makes
// top-N lists with their reasons. The same ratings and seed give the same model,
// whatever the number of workers. Memory follows the number of ratings: no
// item-by-item matrix is ever held.
//
// Both are safe for concurrent use.
package recommend
