"""Compiles a reply inside a copy of the user's project."""

from guardrail.languages.rust.build.in_project._in_project import InProject
from guardrail.languages.rust.build.in_project._project import Project

__all__ = ["InProject", "Project"]
