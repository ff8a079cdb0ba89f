"""A list of names reads the same however it was saved."""

import pytest

from guardrail import GuardrailError
from tests.inventory.asking import ask, offline, rules
from tests.support.needs import shared_data

CLEAN = "serde\nserde_json\nmy-crate\n"
FORMS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank lines and spaces": "\n\n  serde \n\n\tserde_json\t\n \nmy-crate\n\n",
    "capitals": "SERDE\nSerde_Json\nMY-CRATE\n",
    "first capitals": "Serde\nSerde-json\nMy-crate\n",
    "repeats": CLEAN + CLEAN,
    "header": "Name\n" + CLEAN,
    "title": "Approved crates, March\n\n" + CLEAN,
    "title and header": "Inventory 2026;;\n;;\nCrate name;why;\n" + CLEAN.replace("\n", ";x;\n"),
    "tabs": "name\tuses\nserde\t1\nserde_json\t2\nmy-crate\t3\n",
    "quotes": '"crate","why"\n"serde","a, b"\n"serde_json","two\nlines"\n"my-crate",""\n',
    "separator hint": "sep=;\nserde;1\nserde_json;2\nmy-crate;3\n;;\n",
    "empty first column": ",name,why\n,serde,a\n,serde_json,b\n,my-crate,c\n",
    "names in a later column": 'id,why,Crate\n1,"a, b",serde\n2,"c\nd",serde_json\n3,,my-crate\n',
    "a remark that is like a header": "my-crate,crate\nserde,crate\nserde_json,crate\n",
    "total row": "name,uses\nserde,1\nserde_json,2\nmy-crate,3\nTotal,6\n",
    "comments": "# ours\nserde # needed\n// json\nserde_json\nmy-crate\n",
    "versions": 'serde 1.0\nserde_json = "1"\nmy-crate@0.1\n',
    "a manifest's table": '[dependencies]\nserde = { version = "1", features = ["a", "b"] }\n'
    'serde_json = "1"\nmy-crate = "2"\n',
    "Markdown table": "| crate | why |\n|---|---|\n| `serde` | a |\n| serde_json | |\n|my-crate|\n",
    "Markdown list": "- serde\n- serde_json\n* my-crate\n",
}


@pytest.fixture
def listed(tmp_path):
    def read(content):
        path = tmp_path / "crates.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        inventory = offline(inventory=path)
        inventory.prepare()
        return inventory

    return read


@pytest.mark.parametrize("form", FORMS)
def test_it_reads_like_a_clean_one(listed, form):
    inventory = listed(FORMS[form])
    assert inventory.names() == {"serde", "serde_json", "my_crate"}
    assert [ask(inventory, n).package for n in ("serde_json", "my_crate")] == CLEAN.split()[1:]
    assert inventory.evidence() == listed(CLEAN).evidence()


def test_a_crate_named_like_a_header_is_kept(listed):
    assert listed("serde\nnames\nrand\n").names() == {"serde", "names", "rand"}


def test_a_deliberate_capital_is_kept(listed):
    assert ask(listed("RustyXML\n"), "rustyxml").package == "RustyXML"


def test_a_list_leaves_versions_and_features_to_the_gates(listed):
    answer = ask(listed(CLEAN), "serde", requirement="9", features=("none",))
    assert (answer.existence, rules(answer)) == ("exists", [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "names no crates"),
        ("name\n\n", "names no crates"),
        ("serde\nserde json\n", "line 2: `serde json` is not a crate name"),
        ("id,what\n1,serde\n2,rand\n", "line 2: `1` is not a crate name"),
        ('serde,"why\nrand\n', "line 1: a quotation mark is never closed"),
        ("<html>\nserde\n", "is a web page"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256)), "is not text"),
        (b"\x1f\x8b\x08\x00", "is an archive.*guardrail inventory import"),
    ],
)
def test_what_is_no_list_is_refused_with_the_cause(listed, content, message):
    with pytest.raises(GuardrailError, match=message):
        listed(content)


def test_a_folder_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(GuardrailError, match="guardrail inventory import"):
        offline(inventory=tmp_path).prepare()


def test_a_real_list_is_read_whole():
    path = shared_data("known-crates.tsv")
    assert len(offline(inventory=path).names()) == len(path.read_text().splitlines()) - 1


@pytest.mark.parametrize(
    "text",
    [
        "name\tdescription\nQx-Tool\tDraws thumbnails, fast\nserde\t\n",
        "sep=;\nOur crates;\n;\nname;description\nqx_tool;Draws thumbnails, fast\n",
        'id,Summary,crate\n1,"Draws thumbnails, fast",qx_tool\n2,,serde\n',
    ],
)
def test_a_column_of_descriptions_is_searched(tmp_path, text):
    (tmp_path / "names.csv").write_text(text)
    [found] = offline(inventory=tmp_path / "names.csv").search("a thumbnail")
    assert (found.name[:2], found.description) == ("qx", "Draws thumbnails, fast")
