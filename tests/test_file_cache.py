"""The file cache keeps any key apart, stays within its size, and never raises."""

import os

from hypothesis import given
from hypothesis import strategies as st

from guardrail.files import FileCache


@given(st.text(max_size=15) | st.sampled_from(["@types/node", "../up", "con", "."]))
def test_any_key_is_one_file_within_the_folder(tmp_path, key):
    cache = FileCache(tmp_path / "cache", "entry")
    cache.put(key, {"key": key})
    assert cache.get(key) == {"key": key}
    assert cache.get(f"{key}-never-stored-here") is None
    assert {len(each.relative_to(tmp_path).parts) for each in tmp_path.rglob("*.json")} == {3}


def test_the_oldest_entries_make_room(tmp_path):
    cache = FileCache(tmp_path, "entry", capacity=256)
    for number in range(600):
        cache.put(str(number), number)
        [file] = tmp_path.glob(f"*/entry-{number}.json")
        os.utime(file, (number, number))
    assert 200 < len(list(tmp_path.rglob("*.json"))) <= 256
    assert cache.get("599") == 599
