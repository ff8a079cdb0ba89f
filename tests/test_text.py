import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import GuardrailError
from guardrail.edge import decode, printable, read_text

TEXT = "// café\nfn main() {}\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_file_reads_the_same_however_it_was_saved(encoding, line_end):
    assert decode(TEXT.replace("\n", line_end).encode(encoding), "a.rs") == TEXT


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(range(256)), bytes(64)])
def test_bytes_that_are_not_text_are_refused_by_name(data):
    with pytest.raises(GuardrailError, match=r"a\.rs is not text"):
        decode(data, "a.rs")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(GuardrailError, match=r"cannot read .*gone\.rs: No such file"):
        read_text(tmp_path / "gone.rs")


def test_control_characters_are_spelt_out():
    assert printable("a\x1b[2J\u202eb\n\tc") == "a\\x1b[2J\\u202eb\n\tc"


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")))
def test_any_text_survives_each_marked_encoding(text):
    for encoding in ("utf-8-sig", "utf-16"):
        assert decode(text.encode(encoding), "a") == text


@pytest.mark.parametrize(
    "text",
    [
        "BM25 ranks documents.\n",
        "\x1b[1merror\x1b[0m é\n",
        '// <meta charset="windows-1252"> é\n',
        "// plain\n" * 40_000 + "// é\n",
        "",
    ],
    ids=["like a bitmap", "coloured", "naming a charset", "with a late accent", "empty"],
)
def test_utf8_is_never_taken_for_something_else(text):
    assert decode(text.encode(), "a.md") == text


def test_minified_source_with_a_control_character_is_text():
    source = 'const mark="\x01";' + "run(mark);" * 40

    assert decode(source.encode(), "a.min.js") == source
