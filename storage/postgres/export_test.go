package postgres

// For the test of stored indexes.
const LayoutVersion = layoutVersion

var Schema = schema
