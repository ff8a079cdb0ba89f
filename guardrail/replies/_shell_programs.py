"""What common programs do with their arguments: which run another, and what some print."""

import re
from collections.abc import Sequence
from itertools import pairwise

from guardrail._lazy_regex import lazy_regex
from guardrail.replies._languages import Languages
from guardrail.replies._shell_syntax import unescape

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "pwsh", "powershell"})
ASSIGNMENT = lazy_regex(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)

# `$` and its like are prompts that were copied with the command, and RUN is a Dockerfile's.
_PREFIXES = frozenset("! if then elif else while until do $ % \u276f RUN".split())  # noqa: SIM905

# For each program that runs another: its options that take a value, and its own operands.
_RUNNERS = {
    "builtin": ("", 0),
    "command": ("", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C --unset --chdir", 0),
    "exec": ("-a", 0),
    "function": ("", 1),
    "nice": ("-n --adjustment", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "stdbuf": ("-i -o -e", 0),
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group", 0),
    "time": ("-f -o", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "xargs": ("-I -n -P -L -d -s -a -E", 0),
}
# Their arguments are a message, a pattern or a topic, and never a command.
TALKERS = frozenset(
    {"echo", "printf", "Write-Host", "Write-Output", "puts", "logger", "say", "notify-send", "wall"}
    | {"grep", "egrep", "fgrep", "rg", "ag", "ack", "awk", "gawk", "pgrep", "pkill", "jq", "test"}
    | {"git", "gh", "glab", "hg", "jj", "svn", "man", "tldr", "alias", "for", "case", "[", "[["}
    | {"die", "fail", "warn", "log", "info", "error", "mail", "sed", "cat", "tee"}
)
# git submodule foreach '...'    git rebase --exec '...'    git bisect run ...
_RUNS_FOR_GIT = frozenset({"foreach", "--exec", "bisect"})
_MESSAGE_FLAGS = frozenset(
    {"-m", "--message", "--body", "--title", "--description", "--comment", "--text", "--prompt"}
)
_BRACES = lazy_regex(r"([\w/.-]*+)\{([\w@.-]*+(?:,[\w@.-]*+)++)\}([\w/.-]*+)")
_LONGEST_BRACES = 300
_PLACEHOLDER = lazy_regex(r"%[-\d.]{0,9}[a-z%]")


def program_of(words: Sequence[str], languages: Languages) -> str:
    """What a command runs. In `$(which x) add` and `$X add`, it is the installer that fits."""
    name = program_name(words[0])
    for language in languages.all if name.startswith("$") else ():
        for installer in language.signs.installers:
            is_meant = name in ("$(…)", f"${installer.upper()}")
            opening = language.install.match(" ".join([installer, *words[1:8]]))
            # `$(which x) add` says what it does, while `$(date) now` could be anything.
            if is_meant and opening and (name != "$(…)" or " " in opening[0].strip()):
                return installer
    return name


def brace_expansion(word: str) -> list[str]:
    braces = _BRACES.fullmatch(word) if len(word) < _LONGEST_BRACES else None
    return [braces[1] + each + braces[3] for each in braces[2].split(",")] if braces else [word]


def program_name(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def innermost(words: Sequence[str]) -> Sequence[str]:
    """The command that really runs, without `sudo`, `env A=1`, `if` and the like before it."""
    at = 0
    while at < len(words):
        name = program_name(words[at])
        if name in _PREFIXES or ASSIGNMENT.match(words[at]):
            at += 1
        elif name in _RUNNERS:
            with_values, operands = _RUNNERS[name]
            at += 1
            while at < len(words) and words[at].startswith("-"):
                at += 2 if words[at] in with_values.split() else 1
            at += operands
        else:
            break
    return words[at:]


def may_run(words: Sequence[str]) -> list[str]:
    """The words of a command, with blanks for those that are only a message."""
    name = program_name(words[0])
    if name in TALKERS and (name != "git" or _RUNS_FOR_GIT.isdisjoint(words)):
        return []
    # `python -m pip` is no message.
    return [
        "" if flag in _MESSAGE_FLAGS and " " in word else word
        for flag, word in pairwise(["", *words])
    ]


def run_by(words: Sequence[str], languages: Languages) -> int:
    """Where a shell or an installer's command starts among any runner's arguments, or else 0."""
    for at in range(1, len(words)):
        name = program_name(words[at])
        if name in SHELLS and (at + 1 == len(words) or words[at + 1].startswith("-")):
            return at
        if name in languages.installers:
            argv = [name, *words[at + 1 : at + 12]]
            language, opening = (
                languages.of_command(argv),
                languages.command_after(" ".join(argv), 0),
            )
            fetches = language and argv[1:] and argv[1] in language.signs.fetch_words
            if fetches or (opening and opening.start() == 0):
                return at
    return 0


def inline_script(arguments: Sequence[str]) -> str | None:
    """The script that a shell is given with `-c`."""
    for at, word in enumerate(arguments):
        is_short = word[:1] == "-" and word[1:].isalpha() and word.islower() and "c" in word
        if is_short or word.lower() in ("-command", "--command"):
            return next((each for each in arguments[at + 1 :] if each[:1] != "-"), None)
    return None


def echo(arguments: Sequence[str]) -> str:
    options = 0
    while options < len(arguments) and re.fullmatch("-[neE]+", arguments[options]):
        options += 1
    flags, text = "".join(arguments[:options]), " ".join(arguments[options:])
    return (unescape(text) if "e" in flags else text) + ("" if "n" in flags else "\n")


def printf(form: str, values: Sequence[str]) -> str:
    """The format is used again for as long as values remain."""
    remaining = list(reversed(values))

    def fill(placeholder: re.Match[str]) -> str:
        if placeholder[0] == "%%":
            return "%"
        value = remaining.pop() if remaining else ""
        return unescape(value) if placeholder[0] == "%b" else value

    form = unescape(form)
    rounds = [_PLACEHOLDER.sub(fill, form)]
    while 0 < len(remaining) < len(values):
        rounds.append(_PLACEHOLDER.sub(fill, form))
    return "".join(rounds)
