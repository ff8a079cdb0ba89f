"""Generated tests: the model writes cases and other solutions, and the code is held against them.

`_author.py` gets the tests, and `_tester.py` tries replies on them. Like the loop they do no I/O,
and yield the steps that they need.
"""

from guardrail.generated._tester import Tester

__all__ = ["Tester"]
