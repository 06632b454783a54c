"""Reading a live transcript on from where the last look stopped."""

import json
import os
import threading
from datetime import UTC, datetime, timedelta

import pytest

from oathkeeper.runtimes.transcripts import following
from oathkeeper.runtimes.transcripts.following import Following

START = datetime(2026, 3, 10, 9, tzinfo=UTC)
LATER = START + timedelta(days=1)


class Numbers(list):
    def __init__(self, path):
        super().__init__()

    def read(self, row):
        self.append(row["n"])


def line(n):
    return json.dumps({"n": n, "timestamp": (START + timedelta(seconds=n)).isoformat()}) + "\n"


def append(path, *texts):
    with path.open("a") as file:
        file.write("".join(texts))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.jsonl"


def test_each_row_is_read_once_and_none_before_its_time(path):
    follower = Following(Numbers)
    append(path, line(1), line(2), line(3))

    assert follower.up_to(path, START + timedelta(seconds=2)) == [1, 2]
    assert follower.position(path) == len(line(1) + line(2))
    assert follower.up_to(path, LATER) == [1, 2, 3]


def test_a_half_written_row_waits_and_a_damaged_one_is_passed_over(path):
    follower = Following(Numbers)
    append(path, "{broken\n", '{"other": 1}\n', '{"timestamp": 7}\n', line(1), line(2)[:9])
    assert follower.up_to(path, LATER) == [1]

    append(path, line(2)[9:])
    assert follower.up_to(path, LATER) == [1, 2]


def test_a_file_that_has_shrunk_is_read_anew(path):
    follower = Following(Numbers)
    append(path, line(1), line(2))
    follower.up_to(path, LATER)
    path.write_text(line(3))

    assert follower.up_to(path, LATER) == [3]


def test_only_the_end_of_a_huge_file_is_read(path, monkeypatch):
    monkeypatch.setattr(following, "FARTHEST", 2 * len(line(1)) + 5)
    append(path, *map(line, range(1, 9)))

    assert Following(Numbers).up_to(path, LATER) == [7, 8]


def test_a_missing_file_or_a_pipe_gives_no_rows(path):
    assert Following(Numbers).up_to(path, LATER) == []
    os.mkfifo(path)
    assert Following(Numbers).up_to(path, LATER) == []


def test_it_waits_for_rows_that_are_written_after_the_hook(path, monkeypatch):
    monkeypatch.setattr(following, "PATIENCE_SECONDS", 60)
    append(path, line(1))
    writer = threading.Timer(0.1, append, [path, line(2)])
    writer.start()

    assert Following(Numbers).up_to(path, datetime.now(UTC), lambda read: 2 in read) == [1, 2]
    writer.join()


def test_it_gives_up_on_rows_that_never_come(path):
    append(path, line(1))

    assert Following(Numbers).up_to(path, datetime.now(UTC), lambda read: 2 in read) == [1]


def test_the_file_that_was_looked_at_longest_ago_is_let_go(tmp_path, monkeypatch):
    monkeypatch.setattr(following, "FOLLOWED", 2)
    follower, paths = Following(Numbers), [tmp_path / name for name in "abc"]
    for path in (paths[0], paths[1], paths[0], paths[2]):
        append(path, line(1))
        follower.up_to(path, LATER)

    assert [bool(follower.position(path)) for path in paths] == [True, False, True]
