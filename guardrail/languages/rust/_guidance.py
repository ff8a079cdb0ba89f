"""What the defences tell a model about Rust."""

from guardrail.languages._language import Guidance
from guardrail.languages.rust.names._knowledge import misused_std_modules
from guardrail.languages.rust.project._project import declared_packages

_MODULES = 10


def _standard_library() -> str:
    modules = ", ".join(f"std::{module}" for module in misused_std_modules()[:_MODULES])
    return (
        "When you write Rust, use the standard library wherever it is enough.\n"
        f"These are modules, not crates, so import them by their full path: {modules}."
    )


GUIDANCE = Guidance(
    standard_library=_standard_library,
    review="Check that everything from the standard library is imported or written with its full "
    "`std::` path, and change nothing else.",
    registry="crates.io",
    function_heading=r"^(?:pub\S* )?(?:const )?fn (?P<name>\w+)[^{]{1,500}",
    name_in_code=lambda package: package.replace("-", "_"),
    declared_packages=declared_packages,
)
