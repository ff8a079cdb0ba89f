"""Tells Rust and its manifests from everything else in a reply."""
