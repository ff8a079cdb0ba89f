"""Compiles a reply inside a copy of the user's project."""

from guardrail.gates.project._in_project import InProject
from guardrail.gates.project._project import Project

__all__ = ["InProject", "Project"]
