"""The lockfile, cargo and tests gates."""
