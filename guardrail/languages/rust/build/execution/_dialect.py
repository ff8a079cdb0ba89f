"""How to read what a Rust program, or rustc, says went wrong."""

import re

from guardrail.gates._runs import Dialect

_EXHAUSTED = (
    r"memory allocation of \d+ bytes failed|has overflowed its stack|failed to spawn thread"
)


def _error_in(stderr: str) -> str:
    if found := re.search(_EXHAUSTED, stderr):
        return f"abort: {found[0]}"
    panics = re.findall(r"panicked at .*:\n(.*)", stderr)
    return f"panic: {panics[0]}" if panics else ""


DIALECT = Dialect(
    _error_in,
    subclasses={
        "physical-constraint": _EXHAUSTED,
        "deviation": r"^panic: assertion|did not panic",
        "calculation-boundary": r"with overflow|capacity overflow|TryFromIntError"
        r"|(?:Pos|Neg)Overflow",
        "structure-access": r"out of bounds|out of range|no entry found|char boundary"
        r"|index starts at|index \(is \d+\) should|on a `None` value",
        "external-source": r"unresolved import|unlinked crate|can't find crate|^missing-feature",
        "identity": r"cannot find|no (?:method|field|function|variant|associated)|undeclared"
        r"|failed to resolve|^(?:fabricated|outdated)-api",
        "data-compliance": r"divide by zero|divisor of zero|on an `Err` value|Parse\w+Error"
        r"|mismatched types|arguments? (?:were|was) supplied|trait bound"
        r"|cannot \w+ `.*` (?:to|by|from)|can't compare|returned an error",
        "syntax": r"expected .*, found|unclosed delimiter|unexpected closing",
    },
    reads=r"\bstdin\b|\bargs(?:_os)?\(|\bclap\b",
    wants=r"\benv::var|TcpStream::connect|\b(?:reqwest|ureq|sqlx|redis|crossterm|eframe|winit)\b",
    waits=r"Listener\b|UdpSocket|\b(?:serve|sleep|interval|ctrl_c|HttpServer|launch|park)\b",
)
