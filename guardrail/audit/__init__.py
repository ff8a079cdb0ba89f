"""The audit log: what each model wrote, what was decided and why, in a chain of hashes.

This folder writes it, which is all that a guard needs. `reading` holds the rest.
"""

from guardrail.audit._log import AuditLog, Run

__all__ = ["AuditLog", "Run"]
