"""A crate's real public API, and the advice that comes of it."""
