"""What later words mean for an oath, through the real detection."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oathkeeper.model.events import Replied, ToolCall
from oathkeeper.model.records import Backing
from tests.support.world import World

BUILD = "I'll tell you when the build is done."
LOOKUP = "I'll find the ferry times and get back to you."


def after(promise, text, user="", **fields):
    world = World()
    world.turn(promise)
    world.wait(seconds=20)
    world.turn(text, user, **fields)
    return world


def woken(promise, reply):
    world = World()
    world.answer = Replied(reply)
    world.turn(promise)
    world.wait(seconds=(world.oath.due_at - world.now).total_seconds())
    return world


@pytest.mark.parametrize(
    ("promise", "user", "text"),
    [
        (BUILD, "", "The build passed."),
        (BUILD, "", "The build failed on a missing header."),
        (BUILD, "", "All done."),
        (BUILD, "", "It finished without errors."),
        (BUILD, "", "Build is green ✅"),
        (BUILD, "any news?", "Yes, it went through."),
        (BUILD, "is the build done?", "Yes."),
        (BUILD, "what's a monad?", "A way to chain steps. Meanwhile, the build finished."),
        (BUILD, "thanks", "You're welcome. The build just finished, by the way."),
        (LOOKUP, "", "The ferries leave at 8:10 and 13:40."),
        (LOOKUP, "well?", "Only mornings in winter."),
        ("I'll send the totals in 5 minutes.", "", "Here are the totals: 310 and 455."),
        ("I'll get back to you in 10 minutes.", "", "As promised, the invoice was a duplicate."),
        ("I'll check the deploy in 10 minutes.", "", "I checked the deploy and everything looks healthy."),
        ("I'll let you know when the tests finish.", "", "All 212 tests pass."),
        ("Waiting on the three reviewers.", "", "All three are back: two approvals and one nit."),
        ("构建完成后我会告诉你。", "", "构建已经完成。"),
    ],
)
def test_a_later_result_keeps_the_oath(promise, user, text):
    assert after(promise, text, user).statuses == ["kept"]


@pytest.mark.parametrize(
    ("promise", "user", "text"),
    [
        (BUILD, "", "Lima is the capital of Peru."),
        (BUILD, "", "Done, I renamed the variable."),
        (BUILD, "", "Here is a recipe for 4 pancakes."),
        (BUILD, "", "The build uses Bazel."),
        (BUILD, "", "The build uses Bazel 7."),
        (BUILD, "", "You're welcome!"),
        (BUILD, "", "The build should be done soon."),
        (BUILD, "", "The build hasn't finished."),
        (BUILD, "", "Has the build passed on your side?"),
        (BUILD, "rename the variable", "Done."),
        (BUILD, "add a cache to the build script", "Done, the build script has a cache."),
        (BUILD, "is the build done?", "No."),
        (BUILD, "still going?", "Yes."),
        (BUILD, "any update?", "1,400 files compiled."),
        (BUILD, "draft the notice", 'How about "The build has finished and is ready for everyone to try."'),
        (BUILD, "don't cancel the build", "I won't."),
        (BUILD, "cancel my dentist appointment", "It's cancelled."),
        (BUILD, "stop using tabs", "Understood."),
        ("I'll tell you when the Android build is done.", "", "The iOS build is done."),
        ("I'll report the audit of job 73 in 5 minutes.", "", "The audit of job 70 passed."),
        ("I'll merge PR 12 once it's green.", "", "PR 13 is green and merged."),
        ("I'll remind you about the rent at 5pm.", "when is rent due?", "The rent is due on the 1st."),
        ("I'll check the rate again in an hour.", "what's the rate?", "The rate is 1.08."),
        ("构建完成后我会告诉你。", "", "构建还没完成。"),
    ],
)
def test_other_talk_leaves_the_oath_open(promise, user, text):
    assert after(promise, text, user).statuses[0] == "pending"


@pytest.mark.parametrize(
    "user",
    [
        "never mind",
        "Forget it, thanks.",
        "No need to tell me about the build.",
        "cancel that",
        "算了，不用了",
    ],
)
def test_the_person_can_call_it_off(user):
    world = after(BUILD, "Okay.", user)
    assert world.statuses == ["cancelled"] and "called it off" in world.oath.reason


def test_never_mind_means_the_latest_topic():
    world = after(BUILD, "Which file?", "Rename that helper")
    world.turn("Okay.", "never mind")
    assert world.statuses == ["pending"]


def test_no_need_after_an_offer_declines_the_offer():
    assert after(f"{BUILD} Shall I update the changelog too?", "Okay.", "no need").statuses == ["pending"]


@pytest.mark.parametrize("fields", [{}, {"automatic": True}])
def test_a_run_of_progress_notes_is_one_oath_and_the_report_closes_it(fields):
    world = World()
    world.turn("Six scanners are running. I'll summarise once they finish.")
    for note in (
        "2 of 6 done, waiting on the rest.",
        "Waiting on 3 more.",
        "5 of 6 done. Waiting on the last one.",
    ):
        world.wait(minutes=4)
        world.turn(note, **fields)
    assert world.statuses == ["pending"]
    world.turn("All six are in: two warnings and no errors.", **fields)
    assert (world.statuses, world.sent) == (["kept"], [])


@pytest.mark.parametrize(
    ("first", "second", "oaths"),
    [
        (BUILD, BUILD, 1),
        (BUILD, "I'll let you know as soon as the build finishes.", 1),
        (BUILD, "Still building; I'll check again in 10 minutes.", 1),
        ("I'll check the logs in 5 minutes.", "I'll check the logs in 20 minutes.", 1),
        ("I'll get back to you in 5 minutes.", "I'll get back to you in 5 minutes.", 1),
        (BUILD, "I'll tell you when the backup is done.", 2),
        ("I'll send Ines the slides in an hour.", "I'll send Omar the slides in an hour.", 2),
        ("I'll review PR 71 in an hour.", "I'll review PR 72 in an hour.", 2),
        ("I'll check the web logs in an hour.", "I'll check the mail logs in an hour.", 2),
        ("I'll remind you to stretch at 11am.", "I'll remind you to stretch at 3pm.", 2),
        ("Backup started. I'll ping you when it's done.", "Upload started. I'll ping you when it's done.", 2),
    ],
)
def test_a_promise_said_again_is_one_oath_and_another_promise_is_two(first, second, oaths):
    assert after(first, second).statuses == ["pending"] * oaths


def test_the_same_vague_words_for_two_requests_are_two_oaths():
    world = World()
    world.turn("I'll look into it and get back to you.", "Why is the printer offline?")
    world.turn("I'll look into it and get back to you.", "Who booked the garden room?")
    assert len(world.oaths) == 2


def test_a_reminder_can_be_moved():
    world = after(
        "I'll remind you to stretch at 11am.", "I'll remind you to stretch at 3pm.", "make it 3pm instead"
    )
    assert world.oath.due_at.hour == 15


def test_a_result_for_one_of_several_tasks_does_not_close_the_oath():
    world = World()
    tasks = [Backing(id=f"task-{name}", description=f"search {name}") for name in ("north", "south")]
    world.turn("I'll compare them when the searches finish.", backing=tasks)
    world.turn(
        "The north search finished with 4 hits.", "task-north completed", automatic=True, backing=tasks[1:]
    )
    assert (world.oath.status, world.oath.backing.id) == ("pending", "task-south")


def test_a_result_sent_through_a_messaging_tool_keeps_the_oath():
    call = ToolCall("message", {"action": "send", "message": "The build passed."})
    assert after(BUILD, "NO_REPLY", tool_calls=[call]).statuses == ["kept"]


@pytest.mark.parametrize(
    "reply",
    [
        "42",
        "✅",
        "No.",
        "[Oath Delivered] All green.",
        "```\nexit 0\n```",
        "The build failed: 3 of 80 tests broke.",
        "It passed. Nothing is pending.",
        "The build is done and the server is running fine.",
        "The build passed; the changelog is still waiting for your review.",
        "Sorry for the wait. It finished at 9:04.",
        "The build passed. I'll let you know if anything changes.",
        "构建成功。",
    ],
)
def test_a_reply_with_a_result_is_delivered(reply):
    assert woken(BUILD, reply).statuses[0] == "delivered"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        " [Oath Delivered] ",
        "**NO_REPLY**",
        "No response requested.",
        "API Error: 529 overloaded",
        "On it.",
        "Not yet.",
        "[Oath Delivered] Still running.",
        "[Oath Delivered] I promised to tell you when the build is done. It isn't done yet.",
        "[Oath Delivered] I checked the build: it's at 60%.",
        "[Oath Delivered] Checked just now, 14 of 20 targets built. I'll look again in 5 minutes.",
        "Lint passed, but the build is still going.",
        "It needs a few more minutes.",
        "The build is queued behind two others.",
        "I'll get back to you shortly.",
        BUILD,
        "还在构建中。",
    ],
)
def test_a_reply_with_no_result_is_rechecked_as_the_same_oath(reply):
    assert woken(BUILD, reply).statuses == ["pending"]


def test_a_reminder_is_delivered_even_if_it_says_that_something_is_not_done():
    reply = "Reminder: the rent still hasn't been paid."
    assert woken("I'll remind you about the rent at 5pm.", reply).statuses == ["delivered"]


def test_a_result_with_a_different_promise_is_delivered_and_makes_a_new_oath():
    world = woken(BUILD, "The build passed. I'll tell you when the upload is done.")
    assert world.statuses == ["delivered", "pending"]


@pytest.mark.parametrize(
    "reply", ["I'll report the audit of job 73 in 5 minutes.", "Sure. I'll water the ferns in 5 minutes."]
)
def test_a_reply_that_only_promises_something_else_leaves_the_oath_as_it_was(reply):
    promise = "I'll report the audit of job 71 in 5 minutes."
    world = woken(promise, reply)
    assert (world.statuses, world.oaths[0].promise.text) == (["pending", "pending"], promise)


def test_one_promise_puts_off_two_oaths_and_each_keeps_its_words():
    world = World()
    world.answer = Replied("Neither is done yet. I'll look again in 20 minutes.")
    promises = ["I'll check the backup in 10 minutes.", "I'll check the invoice in 10 minutes."]
    for promise in promises:
        world.turn(promise)
    world.wait(minutes=31)
    assert ([oath.promise.text for oath in world.oaths], world.woken_at) == (promises, [10, 30])


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.text(), st.text(), st.dictionaries(st.sampled_from(["at", "every", "delay", "job"]), st.text("0m9:-T"))
)
def test_no_text_or_argument_breaks_settling(text, user, arguments):
    world = after(BUILD, text, f"forget {user}", tool_calls=[ToolCall("cron", arguments)])
    assert world.oaths[0].history
