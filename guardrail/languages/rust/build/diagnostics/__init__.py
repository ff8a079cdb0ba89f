"""From the compiler's errors to findings: which are the code's own, and which were expected."""
