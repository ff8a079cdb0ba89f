"""Which names in Rust code are crates, and what is wrong with them."""
