"""The read: groups open commitments by person, bounds the answer and redacts it. It writes nothing."""

import logging
from collections import Counter
from datetime import UTC, datetime, time, timedelta, tzinfo

from oathkeeper.commitments import gathering, names, wording
from oathkeeper.commitments.gathering import Checked
from oathkeeper.commitments.records import Basis, Owner
from oathkeeper.commitments.redaction import redact_contact_details
from oathkeeper.commitments.schema import (
    Attribution,
    CitedConversation,
    Commitments,
    Group,
    Item,
    Query,
    Totals,
)
from oathkeeper.config import Settings
from oathkeeper.model.errors import OathkeeperError, StoreUnavailable
from oathkeeper.model.records import Key
from oathkeeper.state import Store

log = logging.getLogger(__name__)

DEFAULT_WINDOW = timedelta(days=30)
LONGEST_WINDOW = timedelta(days=90)
MAX_PER_PERSON = 5
MAX_UNATTRIBUTED = 10
MAX_ITEMS = 30
DESCRIPTION_LENGTH = 200
EXCERPT_LENGTH = 240

_EPOCH = datetime(1970, 1, 2, tzinfo=UTC)
_STRONGEST_FIRST: list[Basis] = ["speaker", "speakers", "conversation"]

Owed = tuple[str, list[Checked]]
"""A person's name, and their items with the most urgent first."""


def get_commitments(
    store: Store,
    query: Query,
    *,
    now: datetime,
    settings: Settings,
    only: Key | None = None,
    part: slice | None = None,
) -> Commitments:
    """`only` limits `agent_owes` to one conversation. No error of this function quotes what is stored.

    With `part`, the answer is that part of everything, of whatever age, in place of the tool's bounded one.
    """
    try:
        return _read(store, query, now, settings.zone, only, part)
    except Exception as error:
        log.error("Reading commitments failed: %s", type(error).__name__)
        kind = StoreUnavailable if isinstance(error, StoreUnavailable) else OathkeeperError
        raise kind("Commitments cannot be read just now; run `oathkeeper status` to see why.") from None


def _read(
    store: Store, query: Query, now: datetime, zone: tzinfo, only: Key | None, part: slice | None
) -> Commitments:
    since = _window(query, now, zone, bounded=part is None)
    if query.direction == "agent_owes":
        found = gathering.of_agents(store, since, only)
    else:
        owner = Owner.USER if query.direction == "i_owe" else Owner.OTHER
        found = gathering.of_people(store, owner, since, query.person, bounded=part is None)
    if part and not query.since:
        since = min([now - DEFAULT_WINDOW, *(each.commitment["created_at"] for each in found.checked)])

    people = _by_person(found.checked)
    nobody = [each for each in found.checked if not each.evidence["people"] and not query.person]
    if query.person:
        people = [(name, owed) for name, owed in people if names.matches(query.person, name)]
    lists = [*(owed for _, owed in people), nobody]
    count = len({each.commitment["id"] for owed in lists for each in owed}) + found.not_checked

    *shares, rest = _page(lists, part) if part else _share(lists, query.limit_people)
    groups = [
        _group(name, owed, share, _is_partial(query.person, name, len(people)), zone)
        for (name, owed), share in zip(people, shares, strict=True)
        if share
    ]
    unattributed = [_item(each, False, zone) for each in rest]
    cut = sum(map(len, [*shares, rest])) < sum(map(len, lists))
    result = Commitments(
        since=since.astimezone(zone),
        direction=query.direction,
        people=groups,
        unattributed=unattributed,
        totals=Totals(
            commitments=count,
            people=len(people),
            unattributed=len(nobody),
            excluded_unknown_owner=found.unknown_owner,
            not_checked=found.not_checked,
            truncated=cut or found.not_checked > 0,
            older=found.older,
        ),
        sources=_sources([item for group in groups for item in group.commitments] + unattributed),
        warnings=found.warnings,
        result_text="",
    )
    result.result_text = wording.result_text(result, query.person)
    return result


def _window(query: Query, now: datetime, zone: tzinfo, *, bounded: bool) -> datetime:
    since = query.since or (now - DEFAULT_WINDOW if bounded else _EPOCH)
    if not isinstance(since, datetime):
        since = datetime.combine(since, time(), zone)
    return min(max(since, now - LONGEST_WINDOW if bounded else _EPOCH), now)


def _by_person(checked: list[Checked]) -> list[Owed]:
    """One name is one person, unless a single source gives that name two ids."""
    mentions = [
        (names.fold(person["name"]), person, each) for each in checked for person in each.evidence["people"]
    ]
    identities = {(key, each.origin, person["id"]) for key, person, each in mentions if "id" in person}
    ids = Counter((key, origin) for key, origin, _ in identities)
    shared = {key for (key, _), count in ids.items() if count > 1}
    people: dict[tuple[str, str | None], Owed] = {}
    for key, person, each in mentions:
        identity = (key, person.get("id") if key in shared else None)
        people.setdefault(identity, (person["name"], []))[1].append(each)

    def order(person: Owed) -> tuple[float, float, str]:
        dues, ages = zip(*(gathering.urgency(each.commitment) for each in person[1]), strict=True)
        return min(dues), min(ages), person[0]

    return sorted(people.values(), key=order)


def _share(lists: list[list[Checked]], most_people: int) -> list[list[Checked]]:
    """Deals out `MAX_ITEMS` in turns, so that everyone who is listed has some. The last list is nobody's."""
    limits = [MAX_PER_PERSON * (index < most_people) for index in range(len(lists) - 1)] + [MAX_UNATTRIBUTED]
    turns = sorted(
        (turn, index) for index, owed in enumerate(lists) for turn in range(min(len(owed), limits[index]))
    )
    dealt = Counter(index for _, index in turns[:MAX_ITEMS])
    return [owed[: dealt[index]] for index, owed in enumerate(lists)]


def _page(lists: list[list[Checked]], part: slice) -> list[list[Checked]]:
    shown: list[list[Checked]] = [[] for _ in lists]
    for index, each in [(index, each) for index, owed in enumerate(lists) for each in owed][part]:
        shown[index].append(each)
    return shown


def _is_partial(asked: str | None, name: str, matching: int) -> bool:
    return asked is not None and (matching > 1 or names.words(asked) > names.words(name))


def _group(name: str, owed: list[Checked], share: list[Checked], partial: bool, zone: tzinfo) -> Group:
    basis = max((each.evidence["basis"] for each in owed), key=_STRONGEST_FIRST.index)
    return Group(
        name=name,
        basis=basis,
        likely=basis == "conversation",
        partial_match=partial,
        open_count=len(owed),
        commitments=[_item(each, partial, zone) for each in share],
    )


def _item(checked: Checked, partial: bool, zone: tzinfo) -> Item:
    commitment, evidence, conversation = checked.commitment, checked.evidence, checked.conversation
    due_at = commitment.get("due_at")
    return Item(
        id=commitment["id"],
        description=_safe(commitment["description"], DESCRIPTION_LENGTH) or "",
        due_at=due_at and due_at.astimezone(zone),
        due_certainty=evidence.get("due_certainty"),
        created_at=commitment["created_at"].astimezone(zone),
        context=_safe(evidence.get("context"), EXCERPT_LENGTH),
        excerpt=_safe(" ".join(quote["text"] for quote in evidence["quotes"]), EXCERPT_LENGTH),
        partial_match=partial,
        attribution=Attribution(
            names=[person["name"] for person in evidence["people"]],
            person_ids=[person["id"] for person in evidence["people"] if "id" in person],
            basis=evidence["basis"],
            likely=evidence["basis"] == "conversation",
        ),
        conversation=conversation.model_copy(
            update={
                "title": _safe(conversation.title, DESCRIPTION_LENGTH),
                "started_at": conversation.started_at and conversation.started_at.astimezone(zone),
            }
        ),
    )


def _sources(items: list[Item]) -> list[CitedConversation]:
    first: dict[str, Item] = {}
    for item in items:
        first.setdefault(item.conversation.id, item)
    return [
        CitedConversation(**dict(item.conversation), preview=item.excerpt or item.description)
        for item in first.values()
    ]


def _safe(text: str | None, limit: int) -> str | None:
    """Every free-text field comes through here. Cutting comes last, as half a number is not recognised."""
    return wording.shorten(redact_contact_details(wording.plain(text or "")), limit) or None
