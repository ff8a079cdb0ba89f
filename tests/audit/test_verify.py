import hashlib
import json

import pytest

from guardrail.audit._format import Link

EVENTS = "guardrail_events"
EDIT = f"UPDATE {EVENTS} SET body = replace(body, 'blocked', 'passed') WHERE seq = 6"


@pytest.fixture
def filled(either):
    """Three runs of four events each: a request, two attempts and a decision."""
    for name in ("first_fake", "second_fake", "third_fake"):
        either.record(name, "chrono")
    return either


def rewrite_chain(log):
    """What someone who can write to the database, and knows the format, can do."""
    link = Link(0, "")
    for seq, body in log.sql(f"SELECT seq, body FROM {EVENTS} ORDER BY seq"):
        link = link.then(body)
        log.sql(f"UPDATE {EVENTS} SET hash = '{link.hash}' WHERE seq = {seq}")
    log.sql(f"UPDATE guardrail_chain SET head_seq = {link.seq}, head_hash = '{link.hash}'")


def test_a_whole_log_gives_a_head_that_anyone_can_work_out_from_an_export(filled):
    previous = ""
    for event in filled.events():
        seq = event["seq"]
        for added in ("seq", "last_seq", "previous", "hash", "contents"):
            del event[added]
        body = json.dumps(event, sort_keys=True, separators=(",", ":"))
        previous = hashlib.sha256(f"{seq - 1}:{previous}\n{body}".encode()).hexdigest()
    assert filled.run("verify") == f"intact: 12 events\nhead: 12:{previous}\n"


SWAP = [
    f"UPDATE {EVENTS} SET seq = {new} WHERE seq = {old}" for old, new in ((6, 99), (9, 6), (99, 9))
]
TAMPERINGS = {
    "edited": ([EDIT], "event 6 (run ", "edited"),
    "edited twice": ([EDIT.replace("= 6", "= 10"), EDIT], "event 6 (run ", "edited"),
    "not JSON": ([f"UPDATE {EVENTS} SET body = '{{' WHERE seq = 3"], "event 3 ", "edited"),
    "hash": ([f"UPDATE {EVENTS} SET hash = 'ab' WHERE seq = 12"], "event 12 ", "edited"),
    "moved to another run": (
        [f"UPDATE {EVENTS} SET run = '0' WHERE seq = 2"],
        "event 2 ",
        "edited",
    ),
    "removed": ([f"DELETE FROM {EVENTS} WHERE seq = 7"], "event 7 ", "removed"),
    "first removed": ([f"DELETE FROM {EVENTS} WHERE seq < 5"], "events 1 to 4 ", "removed"),
    "last removed": ([f"DELETE FROM {EVENTS} WHERE seq = 12"], "event 12 ", "removed from the end"),
    "all removed": ([f"DELETE FROM {EVENTS}"], "events 1 to 12 ", "removed"),
    "swapped": (SWAP, "event 6 ", "reordered: it now stands at 9"),
    "moved to the end": (SWAP[:1], "event 6 ", "reordered: it now stands at 99"),
    "added in front": (
        [f"INSERT INTO {EVENTS} VALUES (0, 'x', 0, '{{}}', '')"],
        "event 0 ",
        "added",
    ),
    "reply edited": (
        ["UPDATE guardrail_contents SET body = replace(body, 'second_fake', 'serde')"],
        "event 6 ",
        "a text that it names was changed",
    ),
    "reply removed": (
        ["DELETE FROM guardrail_contents WHERE body LIKE '%third_fake%'"],
        "event 10 ",
        "a text that it names was removed",
    ),
    "hidden from searches": (
        ["DELETE FROM guardrail_labels WHERE label = 'name=second_fake'"],
        "event 6 ",
        "hidden from searches",
    ),
    "passed off as pruned": (
        [
            "UPDATE guardrail_chain SET pruned_seq = 4,"
            f" pruned_hash = (SELECT hash FROM {EVENTS} WHERE seq = 4)",
            f"DELETE FROM {EVENTS} WHERE seq <= 4",
        ],
        "events 1 to 4 ",
        "no prune is recorded",
    ),
    "ends removed": (["DELETE FROM guardrail_chain"], "the record of where", "removed"),
}


@pytest.mark.parametrize(("statements", "place", "deed"), TAMPERINGS.values(), ids=TAMPERINGS)
def test_tampering_exits_1_and_names_the_first_event_touched(filled, statements, place, deed):
    filled.sql(*statements)
    output = filled.run("verify", code=1)
    assert output.startswith(f"broken: {place}")
    assert deed in output


def test_later_events_do_not_cover_up_a_removed_end(filled):
    filled.sql(f"DELETE FROM {EVENTS} WHERE seq > 8")
    filled.record()
    assert "events 9 to 12 were removed" in filled.run("verify", code=1)


def test_an_old_message_of_a_long_conversation_is_covered(log):
    log.record(messages=[{"role": "user", "content": f"turn {n}."} for n in range(100)])
    log.sql("UPDATE guardrail_contents SET body = replace(body, 'turn 3.', 'turn 4.')")
    assert "event 1 " in log.run("verify", code=1)


@pytest.mark.parametrize(
    ("statements", "complaint"),
    [
        ([EDIT], "rewritten"),
        (
            [f"DELETE FROM {table} WHERE seq > 8" for table in (EVENTS, "guardrail_labels")],
            "events 9 to 12 were removed",
        ),
    ],
)
def test_only_a_kept_head_shows_that_the_whole_chain_was_rewritten(filled, statements, complaint):
    head = filled.head()
    filled.sql(*statements)
    rewrite_chain(filled)
    assert filled.head() != head
    assert complaint in filled.run("verify", "--head", head, code=1)


def test_a_kept_head_stays_good_as_the_log_grows(filled):
    head = filled.head()
    filled.record()
    assert "15 events" in filled.run("verify", "--head", head)
    assert "as `verify` printed it" in filled.run("verify", "--head", head[:20], code=2)


def test_a_damaged_log_can_still_be_read_and_says_so(filled):
    filled.sql(
        f"""UPDATE {EVENTS} SET body = replace(body, '"findings"', '"x"') WHERE seq = 6""",
        "UPDATE guardrail_contents SET body = '[' WHERE body LIKE '%third_fake%'",
    )
    assert "warning: event 6 is damaged" in filled.run("stats")
    assert "a text was edited or removed" in filled.run("show")
    assert "not as it was written" in filled.run("report", "-o", "-")
    assert "event 6 is damaged" in filled.run("export", code=2)
