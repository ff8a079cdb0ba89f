"""What `Guard.wrap` can wrap. Each module has an entry point, and is imported in its turn."""
