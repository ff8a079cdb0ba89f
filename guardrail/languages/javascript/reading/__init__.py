"""Finds JavaScript in a reply, and the imports in JavaScript."""
