import pytest

from oathkeeper.model import lifecycle
from oathkeeper.model.records import Status
from tests.support.store_suite import NOW, oath


def test_the_table_has_a_row_for_every_status():
    assert set(lifecycle.TRANSITIONS) == set(Status)


def test_only_an_oath_whose_wake_is_out_can_be_delivered():
    assert [status for status, to in lifecycle.TRANSITIONS.items() if Status.DELIVERED in to] == [
        "delivering"
    ]


def test_an_illegal_transition_changes_nothing():
    pending = oath()
    with pytest.raises(lifecycle.IllegalTransition):
        lifecycle.move(pending, Status.DELIVERED, NOW, "wishful")
    assert (pending.status, pending.history) == (Status.PENDING, [])


def test_a_long_history_keeps_its_first_and_latest_steps():
    busy = oath()
    for number in range(300):
        lifecycle.note(busy, NOW, f"step {number}")
    assert len(busy.history) == lifecycle.MAX_HISTORY
    assert (busy.history[0].reason, busy.reason) == ("step 0", "step 299")
