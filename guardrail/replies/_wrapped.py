"""Takes the carriers out of text that no known shape accounts for, and hands on what they hold."""

import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from guardrail._lazy_regex import lazy_regex
from guardrail.files import blanked
from guardrail.replies._carriers import Carried, carried_in
from guardrail.replies._edits import Draft, Passage
from guardrail.replies._shell import read_script
from guardrail.replies._shell_programs import TALKERS
from guardrail.replies._tool_calls import read_fields, read_json

# print("try cargo add x")    text.replace("use a::b;", ...)    raise ValueError("...")
_ONLY_SAYS = lazy_regex(
    r"(?i)\w*(?:print|log|warn|err|info|debug|exception|alert|notify|assert)\w*"
    r"|(?:re)?sub|replace\w*|find\w*|match|search|includes|contains|index\w*|\w+swith|exit"
)
_RUNS = lazy_regex(r"argv|system|run|call|check_\w+|[Pp]open|exec\w*|spawn\w*|sh")
_COMMANDS = ("cmd", "command")
_ARGV_GAP = lazy_regex(r"[ \t\n]*+,[\s\[]*+|\)\s*+\.args?\([&\[]*+")
_BETWEEN_OBJECTS = lazy_regex(r"[{}]|\)[;\n]|\n\n")
# require("npm-quick") has an installer's name in it, and carries no code.
_NAME = lazy_regex(r"[@\w./-]++")
_REACH = 200


@dataclass(slots=True)
class Unwrapping:
    """The carriers of one text. Nothing reaches the draft before `hand_on`."""

    outer: Passage
    draft: Draft
    carried: list[Carried] = field(init=False)
    _row: int = 0
    _counted: int = 0

    def __post_init__(self) -> None:
        carried = _with_argvs(self.outer.text, self.draft)
        self.carried = [each for each in carried if each.form != "span"]

    def rest(self, filler: str = "") -> str:
        """The text with blanks for the carriers that may hold code, and `filler` for strings."""
        text, kept = self.outer.text, 0
        pieces: list[str] = []
        for each in self.carried:
            is_a_name = filler and _NAME.fullmatch(each.text)
            if not is_a_name and self.draft.languages.may_be_in(each.text):
                pieces += (text[kept : each.start], filler if each.form == "string" else "")
                pieces.append(blanked(text[each.start : each.end]))
                kept = each.end
        return "".join((*pieces, text[kept:]))

    def keep_strings(self) -> None:
        """Among source, only a call or a tag at the start of a line is not the code's own."""
        text = self.outer.text
        self.carried = [
            each
            for each in self.carried
            if each.form in ("json", "element") and text[each.start - 1 : each.start] in ("", "\n")
        ]

    def keep_enclosing(self, is_wanted: Callable[[str], bool]) -> None:
        """Only those that hold what is wanted. A string of a fenced program is that program's."""
        text, kept = self.outer.text, []
        fences = counted = 0
        for each in self.carried:
            fences += text.count("```", counted, each.start)
            counted = each.start
            if is_wanted(each.text) and (fences % 2 == 0 or "```" not in each.text):
                kept.append(each)
                counted = each.end
        self.carried = kept

    def hand_on_commands(self) -> None:
        """In source, a string matters only if the program runs or applies it."""
        for each in self.carried:
            # system("cargo add a")    exec({cmd: "cargo add a"})
            is_run = _RUNS.fullmatch(each.key) if each.is_argument else each.key in _COMMANDS
            if each.form == "string" and is_run and "{" not in each.text:
                read_script(each.text, self.draft, self._passage(each).line)
            elif each.form == "string" and each.text.lstrip().startswith("*** Begin Patch"):
                self.draft.leave(self._passage(each)._replace(is_part=False))
        self._row = self._counted = 0

    def hand_on(self) -> None:
        """Neighbours with keys make an object, so that `path` and `content` are read together."""
        fields: dict[str, Passage] = {}
        text, last = self.outer.text, 0
        for each in self.carried:
            key = "" if each.is_argument else each.key
            if fields and (key in fields or _BETWEEN_OBJECTS.search(text, last, each.start)):
                read_fields(fields, self.draft)
                fields = {}
            last = each.end
            passage = self._passage(each)
            if each.form == "json":
                if not read_json(each.text, self.draft, passage):
                    self.draft.leave(passage._replace(text=" " + each.text[1:]))
            elif each.key == "argv" and each.is_argument:
                read_script(each.text, self.draft, passage.line)
            elif path := _path_among(each.attributes):
                # <file path="src/main.rs">
                is_content = not each.text.lstrip().startswith("<")
                inner = {
                    "path": passage._replace(text=path),
                    "content" if is_content else "": passage,
                }
                read_fields(inner, self.draft)
            elif self._only_says(each):
                continue
            elif key:
                fields[key] = passage
            else:
                self.draft.leave(passage)
        if fields:
            read_fields(fields, self.draft)

    def _passage(self, carried: Carried) -> Passage:
        text, outer, start = self.outer.text, self.outer, carried.text_start
        self._row += text.count("\n", self._counted, start)
        self._counted = start
        before = text[max(carried.start - _REACH, 0) : carried.start]
        inner, line = carried.text, outer.line + self._row
        indent = len(before.rpartition("\n")[2]) + start - carried.start
        if carried.form == "element" and "\n" not in inner.strip():
            margin = inner[: len(inner) - len(inner.lstrip())]
            line, inner = line + margin.count("\n"), inner.strip()
            indent = len(margin.rpartition("\n")[2]) + (0 if "\n" in margin else indent)
        after = text[carried.end : carried.end + _REACH].partition("\n")[0]
        beside = f"{before.rpartition(chr(10) * 2)[2]} {after}"
        # A script may add to a string, or fill it in.
        is_part = outer.is_part or carried.form == "string"
        cut_off = outer.cut_off and carried.end == len(text)
        return Passage(inner, line, indent, outer.path, beside, is_part, outer.is_said, cut_off)

    def _only_says(self, carried: Carried) -> bool:
        if carried.form != "string" or "\n" in carried.text.strip():
            return False
        if carried.is_argument:
            return _ONLY_SAYS.fullmatch(carried.key) is not None
        before = self.outer.text[max(carried.start - _REACH, 0) : carried.start]
        after = self.outer.text[carried.end : carried.end + 4].lstrip()
        words = re.split(r"\n|&&|;|\bRUN |\brun: ", before)[-1].lstrip(" \t$@-").split()
        return bool(words) and words[0] in TALKERS and not after.startswith((">", "|"))


def _path_among(attributes: tuple[tuple[str, str], ...]) -> str | None:
    names = (value for key, value in attributes if key.lower().endswith(("path", "file", "name")))
    return next((name for name in names if "." in name[1:]), None)


def _with_argvs(text: str, draft: Draft) -> Iterator[Carried]:
    """Joins the words of a command that a script spells as a list: `["cargo", "add", "a"]`."""
    words: list[Carried] = []
    for each in (*carried_in(text), None):
        is_word = each is not None and each.form == "string"
        if words and each and is_word and _ARGV_GAP.fullmatch(text, words[-1].end, each.start):
            words.append(each)
            continue
        if words[1:]:
            script = shlex.join(word.text for word in words)
            yield words[0]._replace(text=script, end=words[-1].end, key="argv", is_argument=True)
        else:
            yield from words
        words = [each] if each and is_word and each.text in draft.languages.installers else []
        if each and not words:
            yield each
