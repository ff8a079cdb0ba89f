"""Compiles a reply inside a copy of the user's project."""

from guardrail.languages.rust.build.in_project._target import InProject
from guardrail.languages.rust.build.in_project._tree import SourceTree

__all__ = ["InProject", "SourceTree"]
