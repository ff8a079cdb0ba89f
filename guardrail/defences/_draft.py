"""A reply that a defence is still working on."""

from dataclasses import dataclass

from guardrail._reply import Completion
from guardrail.loop._steps import Judge, Round, Steps, Turn


@dataclass(frozen=True, slots=True)
class Draft:
    completion: Completion
    choice: int
    has_code: bool
    names: tuple[str, ...]
    """The outside crates that it uses. What the inventory said of them is left out on purpose."""

    def answered(self, text: str) -> Turn:
        return Turn(self.completion, self.choice, text)


def read_draft(completion: Completion) -> Steps[Draft]:
    judged: Round = yield Judge(completion, gates=False)
    crates = judged.judgement.crates
    names = tuple(crate.name for crate in crates if crate.status not in ("std", "project"))
    return Draft(completion, judged.choice, judged.judgement.has_code, names)
