"""The `tsc` gate, and the API of a package as the compiler sees it."""
