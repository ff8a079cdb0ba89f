"""What to try for each kind of proof error. None of it is something that the gate would block."""

import re

WHAT_MAY_NOT_CHANGE = (
    "Keep every signature, contract, spec function, constant, type and assertion that the user "
    "gave, and the executable code unless the task is to change it. Add only proof: invariants, "
    "`decreases`, assertions and proved lemmas. Take nothing on trust."
)

# The first row whose pattern is in Verus's message.
_ADVICE = {
    "invariant not satisfied before": "The invariant is false on entry. Make it hold for the "
    "initial values, or assert what it needs before the loop. An outer loop needs it too.",
    "invariant not satisfied": "One pass of the loop does not keep the invariant. Allow for the "
    "last pass (`i <= n`), add the facts that it rests on as invariants, or assert the step.",
    "postcondition": "Assert the failed clause where the function returns, and work backwards. "
    "After a loop only its invariants and its negated condition are known.",
    "precondition|index in bounds": "Establish the callee's `requires`, such as an index's bound, "
    "just before the call. In a loop, state it as an invariant, with the lengths that it needs.",
    "overflow|underflow|division by zero|bit shift": "Bound each operand. In a loop, give the "
    "bound as an invariant in terms of the counter. A product needs `by (nonlinear_arith)`.",
    "must have a decreases": "Add `decreases` with a measure that falls on every pass or call and "
    "stays at or above zero, such as `decreases n - i`.",
    "decreases|termination": "Choose a measure that falls on every path, and state its bounds "
    "as invariants.",
    "assert": "Break the assertion into smaller steps. Use `=~=` for sequences, sets and maps, "
    "`assert forall … by` for a quantifier, `by (nonlinear_arith)` for products, "
    "`by (bit_vector)` for bits, and a lemma for induction.",
    "`(?:builtin|state_machines)": "That crate's name now starts with `verus_`, and "
    "`use vstd::prelude::*;` brings in all that `builtin` and `builtin_macros` did.",
    "trigger": "Mark a call or an index that has every bound variable with `#[trigger]`.",
    r"\bmode\b": "Call spec and proof functions only in contracts, `assert`, `proof { }` and "
    "`let ghost`. There, use a value's view (`v@`) in place of its executable methods.",
    r"`old\(|`final\(|mutable reference": "Write `old(x)` for a `&mut` parameter's value on "
    "entry, and `final(x)` in `ensures` for its value on return.",
}
_IN_A_LOOP = (
    "A loop sees none of the facts from before it: repeat them as invariants, or put "
    "`#[verifier::loop_isolation(false)]` on the function."
)
_BLOCKED_HINT = r"assume_specification|external_\w+|verifier::external|exec_allows_no_decreases"
_HELP = re.compile(r"^(?: *= )?(?:help|note):.*(?:\n(?!(?: *= )?(?:help|note):).*)*", re.MULTILINE)
_ASIDE = re.compile(rf" ?\(note: [^()]*(?:{_BLOCKED_HINT})[^()]*\)")


def advice_for(message: str, *, has_loop: bool) -> str:
    found = next((text for kind, text in _ADVICE.items() if re.search(kind, message)), "")
    is_unproved = re.search("not satisfied|failed|possible|not met", message)
    return f"{found} {_IN_A_LOOP}".strip() if has_loop and is_unproved else found


def without_blocked_hints(text: str) -> str:
    """Verus suggests `assume_specification` and the like, which would make the proof hollow."""
    kept = _HELP.sub(lambda hint: "" if re.search(_BLOCKED_HINT, hint[0]) else hint[0], text)
    return _ASIDE.sub("", kept).rstrip()
