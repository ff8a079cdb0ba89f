"""Asks a registry about names, through cargo or directly, and remembers what it said."""

from guardrail.inventory.live._live import Live
from guardrail.inventory.live._registry import Heard, Outage, without_secrets

__all__ = ["Heard", "Live", "Outage", "without_secrets"]
