"""The loop that re-prompts, and the driver that answers its steps."""
