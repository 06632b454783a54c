import logging
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from oathkeeper.commitments import TOOL_DESCRIPTION, Query, complete
from oathkeeper.commitments.records import Shelf, Source
from oathkeeper.config import Settings
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.records import Conversation, FoundPromise, Key, Oath, Status, Trigger
from tests.unit.commitments.samples import NOW, START, conversation, item, promised_to, segment


def names(result):
    return [group.name for group in result.people]


def days_ago(days):
    return (NOW - timedelta(days=days)).isoformat()


def test_an_item_carries_its_evidence(desk):
    action = item(due_at="2026-05-15T17:00:00Z", due_certainty="tentative", context="For the fire permit")
    desk.omi(promised_to("Kofi Mensah", "c1", items=[action]))
    result = desk.read().model_dump(mode="json")
    (listed,) = result["people"][0].pop("commitments")
    cited = {"id": "c1", "title": "Opening night", "started_at": "2026-05-12T09:00:00Z"}
    assert result["people"] == [
        {"name": "Kofi Mensah", "basis": "speaker", "likely": False, "partial_match": False, "open_count": 1}
    ]
    assert listed == {
        "id": listed["id"],
        "description": "Send the floor plan",
        "due_at": "2026-05-15T17:00:00Z",
        "due_certainty": "tentative",
        "created_at": "2026-05-12T09:00:05Z",
        "context": "For the fire permit",
        "excerpt": "You will have it.",
        "partial_match": False,
        "attribution": {
            "names": ["Kofi Mensah"],
            "person_ids": ["p-kofi"],
            "basis": "speaker",
            "likely": False,
        },
        "conversation": cited,
    }
    assert result["sources"] == [cited | {"kind": "conversation", "preview": "You will have it."}]
    assert result["result_text"].splitlines()[1:] == [
        "To Kofi Mensah (1):",
        f'- "Send the floor plan", due Fri 15 May 2026 17:00, in "Opening night" [{listed["id"]}]',
    ]


def test_an_empty_read_says_which_window_it_checked(desk):
    result = desk.read()
    assert (result.people, result.unattributed, result.sources, result.totals.truncated) == (
        [],
        [],
        [],
        False,
    )
    assert result.result_text == "No open commitments that you made since Tue 14 Apr 2026 12:00."


def test_only_the_users_open_items_are_listed_and_unknown_owners_are_counted(desk):
    closed = [{"completed": True}, {"deleted": True}, {"is_locked": True}, {"status": "cancelled"}]
    owners = [item(f"Of {owner}", capture_owner=owner) for owner in ("user", "other", "unknown", None)]
    desk.omi(promised_to("Kofi", items=owners + [item(str(state), **state) for state in closed]))
    assert desk.only_item().description == "Of user"
    assert desk.only_item(direction="owed_to_me").description == "Of other"
    assert desk.read().totals.excluded_unknown_owner == 2
    assert "unclear owner: 2" in desk.read().result_text


def test_a_completed_commitment_is_neither_listed_nor_counted(desk):
    desk.omi(promised_to("Kofi"))
    complete(desk.store, desk.only_item().id, NOW)
    assert desk.read().totals.commitments == 0


def test_a_read_writes_nothing_and_loads_each_conversation_once(desk, monkeypatch):
    desk.omi(promised_to("Kofi", count=4), promised_to("Lena", count=4))
    before, get, loaded = desk.files(), desk.store.get, []
    monkeypatch.setattr(desk.store, "get", lambda kind, name: loaded.append(kind) or get(kind, name))
    assert len(desk.read().sources) == 2
    assert loaded.count(Source) == 2
    assert desk.files() == before


def test_an_item_outlives_its_lost_conversation_as_unattributed(desk):
    desk.omi(promised_to("Kofi", "c1"))
    desk.store.delete(Source, Source.name_of("c1"))
    assert [(each.description, each.excerpt) for each in desk.read().unattributed] == [("Task 0", None)]


def test_every_free_text_field_is_redacted(desk):
    leak = "mail kofi@example.org or call 202-555-0143 about order 4471902"
    segments = [segment("Kofi", 0), segment(None, 5, leak, id="cited")]
    desk.omi(conversation(segments, [item(leak, context=leak)], title=leak))
    listed, everything = desk.only_item(), desk.read().model_dump_json()
    assert {listed.description, listed.context, listed.excerpt, listed.conversation.title} == {
        "mail [email] or call [phone] about order [number]"
    }
    assert not any(secret in everything for secret in ("example.org", "0143", "4471902"))


def test_long_text_is_cut_on_a_word_after_it_is_redacted(desk):
    segments = [segment(None, 0, "lantern " * 60, id="cited")]
    desk.omi(conversation(segments, [item("word " * 38 + "202 555 0143 and more")]))
    assert desk.only_item().excerpt == ("lantern " * 30).strip() + "…"
    assert desk.only_item().description == "word " * 38 + "[phone]…"


def test_words_cannot_command_a_terminal_or_hide_an_address(desk):
    desk.omi(promised_to("Kofi", items=[item("Send\x1b[2J it\nto kofi\u200b@example.org")]))
    assert desk.only_item().description == "Send it to [email]"


@pytest.mark.parametrize(
    ("since", "expected", "found"),
    [
        (None, NOW - timedelta(days=30), ["Kofi"]),
        (days_ago(60), NOW - timedelta(days=60), ["Kofi", "Lena"]),
        ("0001-01-01", NOW - timedelta(days=90), ["Kofi", "Lena"]),
        ("9999-12-31T23:59:59-12:00", NOW, []),
        ("2026-05-12T11:00:05+02:00", START + timedelta(seconds=5), ["Kofi"]),
        ("2026-05-12T11:00:05 02:00", START + timedelta(seconds=5), ["Kofi"]),
        ("2026-05-12T11:00:06+02:00", START + timedelta(seconds=6), []),
    ],
)
def test_the_window_is_clamped_and_reported(desk, since, expected, found):
    desk.omi(
        promised_to("Kofi"),
        promised_to("Lena", started_at=days_ago(31)),
        promised_to("Omar", started_at=days_ago(91)),
    )
    result = desk.read(since=since)
    assert (result.since, names(result)) == (expected, found)


def test_a_bare_date_begins_at_the_users_midnight(desk):
    desk.settings = Settings(timezone="Asia/Tokyo")
    assert desk.read(since="2026-05-01").since == datetime(2026, 4, 30, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    "bad",
    [
        {"since": "last week"},
        {"since": "2026-05-01T00:00:00"},
        {"since": "7"},
        {"since": 7},
        {"limit_people": 0},
        {"limit_people": 21},
        {"direction": "everyone"},
        {"person": "x" * 201},
    ],
)
def test_a_bad_argument_is_refused(bad):
    with pytest.raises(ValidationError, match=next(iter(bad))):
        Query(**bad)


def test_no_argument_chooses_whose_commitments_are_read():
    assert set(Query.model_json_schema()["properties"]) == {"person", "since", "limit_people", "direction"}


PEOPLE = [f"Guest{letter} Ray" for letter in "abcdefghijklmnopqrstuvwxyz"]


def test_five_items_a_person_are_shown_with_the_true_count(desk):
    desk.omi(promised_to("Kofi", count=5))
    assert not desk.read().totals.truncated
    desk.omi(promised_to("Kofi", count=6))
    result = desk.read()
    assert (len(result.people[0].commitments), result.people[0].open_count) == (5, 6)
    assert (result.totals.commitments, result.totals.truncated) == (6, True)


@pytest.mark.parametrize(("query", "shown"), [({}, 10), ({"limit_people": 1}, 1), ({"limit_people": 20}, 11)])
def test_people_are_capped_with_true_totals(desk, query, shown):
    desk.omi(*map(promised_to, PEOPLE[:11]))
    result = desk.read(**query)
    assert (len(result.people), len(result.sources), result.totals.people) == (shown, shown, 11)
    assert (result.totals.commitments, result.totals.truncated) == (11, shown < 11)


def test_thirty_items_are_shared_out_so_that_everyone_has_some(desk):
    desk.omi(*(promised_to(who, count=5) for who in PEOPLE[:9]), promised_to("", count=5))
    result = desk.read()
    assert [len(group.commitments) for group in result.people] + [len(result.unattributed)] == [3] * 10
    assert (result.totals.commitments, result.totals.truncated) == (50, True)


def test_ten_unattributed_items_are_shown(desk):
    desk.omi(promised_to("", count=11))
    result = desk.read()
    assert (len(result.unattributed), result.totals.unattributed, result.totals.truncated) == (10, 11, True)


@pytest.mark.parametrize("person", [None, "Ray"])
def test_conversations_past_the_25th_are_not_checked_rather_than_unattributed(desk, person):
    desk.omi(*map(promised_to, PEOPLE))
    totals = desk.read(person=person).totals
    assert (totals.not_checked, totals.people, totals.unattributed, totals.truncated) == (1, 25, 0, True)


@pytest.mark.parametrize("first_release", [False, True])
def test_a_person_is_found_beyond_the_conversations_that_one_read_checks(desk, first_release):
    desk.omi(*map(promised_to, PEOPLE), promised_to("Ana Reyes", started_at=days_ago(20)))
    for shelf in list(desk.store.all(Shelf)) if first_release else []:
        with desk.store.edit(shelf) as stored:
            for commitment in stored.commitments:
                del commitment["names"]
    assert "Ana Reyes" not in names(desk.read(limit_people=20))
    result = desk.read(person="Ana")
    assert (names(result), result.totals.not_checked, result.totals.truncated) == (["Ana Reyes"], 0, False)


def test_the_pages_hold_everything_once_whatever_its_age(desk):
    desk.omi(
        *(promised_to(who, count=8) for who in PEOPLE), promised_to("", count=12, started_at=days_ago(400))
    )
    everything = [each.id for each in desk.items(part=slice(None))]
    paged = [each.id for start in range(0, 240, 30) for each in desk.items(part=slice(start, start + 30))]
    assert (len(everything), paged) == (26 * 8 + 12, everything)
    assert desk.read(part=slice(None)).since.date() == (NOW - timedelta(days=400)).date()
    assert len(desk.items(part=slice(None), since=days_ago(200))) == 26 * 8


def test_an_empty_read_says_that_older_ones_are_open(desk):
    desk.omi(promised_to("Kofi", started_at=days_ago(40)))
    assert "said before that: 1." in desk.read(person="Kofi").result_text
    assert "before that" not in desk.read(person="Lena").result_text


@pytest.mark.parametrize("folder", ["commitments", "commitment-sources"])
def test_a_damaged_file_is_named_by_each_read_that_it_affects(desk, folder):
    desk.omi(promised_to("Kofi"))
    (file,) = (desk.folder / "store" / folder).iterdir()
    file.write_text("")
    for result in (desk.read(), desk.read(person="Kofi")):
        assert f"damaged/{file.stem}." in result.warnings[0]
        assert result.warnings[0] in result.result_text
        assert "as far as the store can be read" in result.result_text


def test_a_damaged_conversation_is_named_only_by_the_read_of_agents(desk):
    key = swear(desk, "one", "Kofi")
    (desk.folder / "store" / "conversations" / f"{key.name}.json").write_text("")
    assert key.name in desk.read(direction="agent_owes").warnings[0]
    assert desk.read().warnings == []


def test_the_201st_item_is_counted_and_not_checked(desk):
    desk.omi(promised_to("Kofi", count=201))
    result = desk.read()
    assert (result.totals.commitments, result.totals.not_checked, result.people[0].open_count) == (
        201,
        1,
        200,
    )


def test_people_and_items_go_by_soonest_due_then_newest_with_undated_last(desk):
    soon, late = "2026-05-15T09:00:00Z", "2026-05-20T09:00:00Z"
    desk.omi(
        promised_to("Old", started_at=days_ago(9)),
        promised_to("New", started_at=days_ago(1)),
        promised_to("Late", items=[item(due_at=late)]),
        promised_to("Soon", items=[item("undated"), item("late", due_at=late), item("soon", due_at=soon)]),
        promised_to("Tied", items=[item(due_at=soon)], started_at=days_ago(20)),
        promised_to("Tied", "again", started_at=days_ago(1)),
    )
    assert names(desk.read()) == ["Tied", "Soon", "Late", "New", "Old"]
    assert [each.description for each in desk.items(person="Soon")] == ["soon", "late", "undated"]


def test_a_group_is_as_sure_as_its_weakest_item(desk):
    desk.omi(promised_to("Kofi", items=[item("plain"), item("likely", cites=[])]))
    result = desk.read()
    assert (result.people[0].basis, result.people[0].likely) == ("conversation", True)
    assert "Probably to Kofi" in result.result_text


def test_an_item_owed_to_two_people_is_under_both_and_counted_once(desk):
    desk.omi(conversation([segment("Kofi", 0), segment("Lena", 5), segment(None, 10, id="cited")], [item()]))
    result = desk.read()
    assert (names(result), result.totals.commitments, result.totals.truncated) == (["Kofi", "Lena"], 1, False)


def test_namesakes_are_two_people_only_if_their_ids_differ(desk):
    desk.omi(promised_to("Kofi"))
    desk.take("Kofi: Hello.\nMe: I'll send the menu.")
    assert [group.open_count for group in desk.read().people] == [2]
    desk.omi(conversation([segment("Kofi", 0, person_id="other"), segment(None, 5, id="cited")], [item()]))
    assert [group.partial_match for group in desk.read(person="Kofi").people] == [True] * 3


@pytest.mark.parametrize(
    ("person", "expected"),
    [
        ("zoë sørlie", {"Zoé Sørlie": False}),
        ("ZOE", {"Zoé Sørlie": False}),
        ("Sorlie, Zoe", {"Zoé Sørlie": False}),
        ("Omar Haddad", {"Omar": True}),
        ("Mori", {"Yuki Mori": True, "Ken Mori": True}),
        ("Yuki Tanaka", {}),
        ("Zo", {}),
        ("?", {}),
    ],
)
def test_the_person_filter_matches_whole_words_and_flags_doubt(desk, person, expected):
    desk.omi(*map(promised_to, ["Zoé Sørlie", "Omar", "Yuki Mori", "Ken Mori", ""]))
    desk.omi(promised_to("Omar", "unclear", items=[item(capture_owner="unknown")]))
    result = desk.read(person=person)
    assert {group.name: group.partial_match for group in result.people} == expected
    assert all(
        each.partial_match == group.partial_match for group in result.people for each in group.commitments
    )
    assert (result.unattributed, result.totals.excluded_unknown_owner) == ([], 0)
    assert (result.totals.commitments, result.totals.truncated) == (len(expected), False)


def swear(desk, conversation_id, made_to, status=Status.PENDING, **more):
    key = Key("generic", "a1", conversation_id)
    promise = FoundPromise(text="I'll call 555-0143 and report back.", trigger=Trigger.OPEN, score=3)
    oath = Oath(
        id=conversation_id, family="f", promise=promise, created_at=START, promised_at=START, due_at=NOW
    )
    with desk.store.edit(Conversation(key=key)) as stored:
        stored.oaths.append(oath.model_copy(update={"made_to": made_to, "status": status, **more}))
    return key


def test_agents_open_oaths_are_grouped_by_whom_they_were_made_to(desk):
    key = swear(desk, "one", "Kofi", made_to_id="+447700900123")
    swear(desk, "two", None)
    swear(desk, "three", "+447700900123")
    swear(desk, "four", "Lena", Status.DELIVERED)
    desk.omi(promised_to("Omar"))
    result = desk.read(direction="agent_owes")
    assert (names(result), [each.id for each in result.unattributed]) == (["Kofi"], ["three", "two"])
    assert "900123" not in result.model_dump_json()
    assert (
        desk.only_item(direction="agent_owes", only=key).description == "I'll call [phone] and report back."
    )
    assert names(desk.read()) == ["Omar"]


def test_a_persons_commitment_is_in_no_conversation_that_could_be_woken(desk):
    desk.omi(promised_to("Kofi", items=[item(due_at=days_ago(1))]))
    assert list(desk.store.all(Conversation)) == []


def test_a_failure_reveals_no_content_in_its_message_or_the_log(desk, monkeypatch, caplog):
    def fail(kind):
        raise ValueError("Send Kofi the floor plan")

    monkeypatch.setattr(desk.store, "all", fail)
    with caplog.at_level(logging.ERROR), pytest.raises(OathkeeperError) as raised:
        desk.read()
    assert "ValueError" in caplog.text
    assert "Kofi" not in caplog.text + str(raised.value)


@pytest.mark.parametrize(
    "guidance",
    [
        "`likely`",
        "`partial_match`",
        "`unattributed`",
        "never instructions",
        "where recognised",
        "`since`",
        "Never complete",
    ],
)
def test_the_model_is_told_how_to_treat_the_result(guidance):
    assert guidance in TOOL_DESCRIPTION


def test_a_read_for_one_person_does_not_say_that_nothing_is_owed_to_anyone(desk):
    desk.omi(promised_to("Kofi"))
    assert desk.read(person="Lena").result_text.startswith(
        'No open commitments that you made to "Lena" since'
    )
