"""Tells Rust from prose and from other languages, where no label does."""

import re

_RUST = re.compile(
    r"""^[ \t]*+(?:\#[ ])?(?:
        (?:pub(?:\([\w :]++\))?[ ]++)?(?:
            use\s++(?:::|r\#)?(?:[a-z_]\w*+\s*+::\s*+[\w{*]|\{\s*+\w|\w++[ ]as[ ]\w++;)
          | extern[ ]crate[ ][\w\#]++(?:[ ]as[ ]\w++)?;
          | mod[ ]\w++[ ]*+[;{]
          | (?:(?:async|unsafe|const|extern(?:[ ]"[\w-]++")?|open|closed|spec|proof)[ ]++)*+
            fn[ ]++[\w\#]++[ ]*+[(<]
          | (?:const|static)[ ](?:mut[ ])?[A-Z_\d]++:[^\n]*::
          | type[ ]\w++(?:<[\w ,']++>)?[ ]=[ ][a-z_]\w*+::
          | struct[ ]\w++(?:<[\w ,']++>)?(?:\([^\n]*\);|\s*+\{\s*+(?:pub[ ])?\w++:[ ])
        )
      | pub[ ](?:struct|enum|trait)[ ]\w
      | impl[ <][^\n]*\{
      | let[ ](?:mut[ ]\w++[ ]*+[:=]|[^\n=]++=[^\n]*\w::[\w<])
      | \#!?\[(?:derive|cfg|allow|macro_use|no_std|test\]|\w++::)
      | (?:macro_rules|verus|thread_local|lazy_static)![ ]*+[\w{]
      | (?:\w++::)*+(?:e?println|assert|assert_eq)!\(
      | [a-z_]\w*+::(?:\w++!\(|[^\n]*(?:\?;|\.unwrap\(\)|\.await|::<|\|\| |\.expect\("))
    )""",
    re.MULTILINE | re.VERBOSE,
)
_OTHER = re.compile(
    r"""^[ \t]*+(?:
        \#[ ]*+include[ ]*+[<"] | using[ ]namespace[ ] | template[ ]*+< | <\?php
      | use[ ](?:strict|warnings); | my[ ][$@%] | import[ ][\w{*"] | from[ ][\w.]++[ ]import[ ]
      | def[ ]\w++\( | func[ ]\w | @(?:vertex|fragment|compute|group) | const[ ]\w++[ ]=[ ]@import
      | (?:error|warning)(?:\[E\d++\])?:[ ] | module[ ]\w++::
      | std::(?:cout|cerr)[ ]*+<< | int[ ]main[ ]*+\(
    )""",
    re.MULTILINE | re.VERBOSE,
)
_UNMISTAKABLE = re.compile(
    r"\b(?:use [a-z_]\w*+::(?:[\w:*]++(?: as \w++)?|[\w:]*+\{[\w\s:,*]*+\});|extern crate \w++;"
    r"|fn \w++(?:<[^<>\n]*+>)?\([^()\n]*+\)(?: -> [^{\n]{1,80}+| )\{)"
)
_INLINE_CODE = re.compile(r"(?<!`)`[^`\n]++`")
_FIRST_CODE = re.compile(r"(?:[ \t]*+(?://[^\n]*+)?\n)*+")
_CARRIES = re.compile(
    r"""\s*+(?:[^\n]*<<-?~? ?['"]?[A-Za-z]\w*+['"]?(?: [>|][^\n]*+)?\n|<[A-Za-z]|\[?\s*+\{\s*+"|"""
    r"""(?!let |const [A-Z]|static |//|fn |pub )[^\n]*(?:\"{3}|'{3}|[=(:] ?`|: \|)[^\n]*+\n)"""
)
_LONE_IMPORT = re.compile(r"\s*+use [a-z_\d]++;\s*+")
_CODE_WORD = re.compile(
    r"(?:use|extern|pub|mod|fn|let|impl|struct|enum|trait|type|const|static|async|unsafe|where"
    r"|for|if|else|while|match|return|macro_rules|requires|ensures|invariant|decreases)\b"
)
_SENTENCE = re.compile(
    r"(?:\#++ |[-*+>] |\d++[.)] |\*\*|`)|[^\W\d_](?:[\w',-]*+ [\w'`(-]|[^\n]*[.:!?]$)"
)
_LONGEST_GUESS = 20_000
_CODE_START = re.compile(r"//|/\*|#!?\[|#!/|[)\]}]|\.\w|\w++(?:::[\w:<>]++[(!]|!?\()")
_QUOTED = re.compile(r"""\\.|"(?:[^"\\]++|\\.)*+"|'[{}"]'""")
_OPENS_AS_CODE = re.compile(r"\s*+(?://|/\*|#!?\[)")


def is_rust(text: str) -> bool:
    """For a block whose fence names no language."""
    return _RUST.search(text) is not None and not _OTHER.search(text)


def starts_as_rust(text: str) -> bool:
    """For a block whose fence names another language, as a model's sometimes does."""
    is_hinted = "fn " in text or "use " in text or "::" in text
    if not (is_hinted and (start := _FIRST_CODE.match(text))):
        return False
    first = _RUST.match(text, start.end())
    return (
        first is not None
        and ("fn " in text or text.rstrip().endswith((";", "}")))
        and not _OTHER.search(text)
    )


def is_quoted(text: str) -> bool:
    """Whether it opens with something that carries text: a here-document, a tag or a string."""
    return _CARRIES.match(text) is not None


def resembles_rust(text: str) -> bool:
    """Whether it has a whole import or the head of a function, whatever stands around them."""
    if "use " not in text and "fn " not in text and "extern " not in text:
        return False
    return _UNMISTAKABLE.search(_INLINE_CODE.sub("", text)) is not None and not _OTHER.search(text)


def parses_as_rust(text: str) -> bool:
    """For text that has paths, but no line that only Rust could have."""
    if "::" not in text or len(text) > _LONGEST_GUESS or not text.rstrip().endswith((";", "}")):
        return False
    from guardrail.languages.rust._parser import parse

    return not _OTHER.search(text) and not parse(text).root.has_error


def is_other_language(text: str) -> bool:
    """For a block that is labelled as Rust and plainly is not."""
    return "#include" in text and _OTHER.search(text) is not None and not _RUST.search(text)


def is_rust_file(text: str) -> bool:
    """Whether the text is Rust from its first line, so that a fence in it is in a literal."""
    head = text.partition("```")[0]
    in_literal = head.count("/*") > head.count("*/") or head.count('"') % 2 == 1
    return in_literal and bool(_OPENS_AS_CODE.match(head) or _RUST.match(head.lstrip()))


def rust_among_prose(text: str) -> str | None:
    """The text with its sentences blanked, if it holds unfenced Rust."""
    if not ("::" in text or ";" in text or "{" in text):
        return None
    if not _RUST.search(text):
        return text if _LONE_IMPORT.fullmatch(text) or parses_as_rust(text) else None
    if _OTHER.search(text) and not _RUST.match(text.lstrip()):
        return _rust_paragraphs(text)
    return _without_sentences(text)


def _rust_paragraphs(text: str) -> str | None:
    """Each paragraph belongs to the language that was last recognised."""
    kept, in_rust = [], False
    for paragraph in text.split("\n\n"):
        in_rust = not _OTHER.search(paragraph) and (in_rust or bool(_RUST.search(paragraph)))
        kept.append(paragraph if in_rust else "\n" * paragraph.count("\n"))
    code = _without_sentences("\n\n".join(kept))
    return code if _RUST.search(code) else None


def _without_sentences(text: str) -> str:
    lines = text.split("\n")
    between_items, in_literal, depth = True, False, 0
    for row, line in enumerate(lines):
        line = line.rstrip()
        if not in_literal and between_items and _is_sentence(line, is_outside=depth <= 0):
            lines[row] = ""
            continue
        code = line.partition("//")[0] if '"' not in line else _QUOTED.sub("", line)
        if "/*" in code or "*/" in code:
            in_literal = code.rfind("/*") > code.rfind("*/") and '"' not in code
        elif (code.count('"') - code.count('\\"') - code.count("'\"'")) % 2:
            in_literal = not in_literal
        if not in_literal:
            code = code.partition("//")[0].rstrip()
            depth = max(depth + code.count("{") - code.count("}"), 0)
        between_items = code.endswith(("}", ";")) or (not code and (between_items or not line))
    return "\n".join(lines)


def _is_sentence(line: str, *, is_outside: bool) -> bool:
    """Outside every item, a line is prose unless it looks like code. Inside, the reverse."""
    if not line or line.endswith((";", "{", "}", "(", "[")) or "; //" in line:
        return False
    start = line.lstrip()
    if _CODE_WORD.match(start) and not line.endswith((".", ":")):
        return False
    if is_outside:
        return not _CODE_START.match(start)
    if start != line:
        return start.startswith(("- ", "* ", "```"))
    return _SENTENCE.match(line) is not None
