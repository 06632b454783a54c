"""Only a result settles an oath: an error, an apology or a courtesy is none, and bad news is one."""

import pytest

from oathkeeper.model.records import Backing
from tests.support.world import World
from tests.unit.policy.test_settling import BUILD, LOOKUP, after, woken

REMINDER = "I'll remind you to stretch in 20 minutes."
OPENINGS = ["", "[Oath Delivered] ", "[Oath Delivered] Keeping my earlier promise: "]

ERRORS = [
    "Sorry, I encountered an error",
    "Sorry, I encountered an error while processing your request. Please try again.",
    "I apologize, but I ran into an unexpected problem.",
    "Oops! Something went wrong.",
    "An unexpected error occurred.",
    "There was an error generating a response.",
    "API Error: 529 overloaded",
    "Error: 503 Service Unavailable",
    "Error code: 429 - Too Many Requests",
    '{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}',
    "Rate limit reached",
    "⚠️ API rate limit reached. Please try again later.",
    "You exceeded your current quota, please check your plan and billing details.",
    "5-hour limit reached ∙ resets 3pm",
    "The model is currently overloaded.",
    "LLM request timed out.",
    "Request failed with status code 500",
    "Connection error.",
    "stream disconnected before completion",
    "Invalid API key · Please run /login",
    "Context length exceeded.",
    "⚠️ Agent failed before reply: all models failed (2).",
    "I don't have access to that right now",
    "I'm unable to check that at the moment. The connection failed.",
    "I could not reach the build server: access denied.",
    "Unfortunately I can't see the logs from here.",
    "I have no record of that.",
    "Maximum iterations reached.",
    "Your credit balance is too low to access the API.",
    "I'm not sure what you are referring to.",
    "抱歉，我遇到了一个错误。",
    "抱歉，处理您的请求时出现错误，请稍后再试。",
    "请求过于频繁，请稍后重试。",
    "服务器繁忙",
    "我暂时无法访问该信息。",
]
COURTESIES = [
    "OK",
    "Okay, got it.",
    "Checking…",
    "Checking the build now...",
    "Let me take a look.",
    "Thanks for the reminder!",
    "Sorry about that.",
    "I apologize for the delay. One moment, please.",
    "How can I help you today?",
    "No update yet",
    "Nothing yet",
    "Nothing to report.",
    "好的",
    "收到，我查一下。",
    "正在查看…",
    "暂无更新",
    "还没有消息。",
]
QUESTIONS = ["I need permission to run that command.", "Which one do you mean?", "Shall I roll it back?"]
RESULTS = [
    "The build failed with an error in parser.c",
    "The build hit an error: out of memory.",
    "It failed: the registry answered 429 Too Many Requests.",
    "The build timed out after 60 minutes.",
    "There was an error in the linker step, so the build failed.",
    "error: expected ';' at parser.c:41",
    "I ran into a problem: the build fails on parser.c.",
    "No errors.",
    "0 failures",
    "42",
    "Failed.",
    "Done.",
    "OK, it passed.",
    "Build OK",
    "Sorry, the build failed.",
    "Sorry for the delay, 3 targets broke.",
    "I hit a rate limit at first, but the build passed.",
    "I couldn't reach the dashboard. The build passed, going by its log.",
    "The build passed. I couldn't fetch the coverage report.",
    "It passed, shall I tag it?",
    "The build is ready for you.",
    "构建失败，parser.c 里有一个错误。",
    "抱歉，构建失败了。",
    "没有错误。",
]


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize("reply", ERRORS + COURTESIES)
def test_a_non_answer_to_a_wake_is_rechecked(opening, reply):
    assert woken(BUILD, opening + reply).statuses[0] == "pending"


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize("reply", QUESTIONS)
def test_a_question_for_the_person_is_passed_on_and_not_woken_again(opening, reply):
    for promise in (BUILD, LOOKUP):
        world = woken(promise, opening + reply)
        world.wait(days=1)
        assert (world.statuses, len(world.sent), len(world.alerts)) == (["delivered"], 1, 1)


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize("reply", RESULTS)
def test_a_bad_or_brief_result_is_delivered(opening, reply):
    assert woken(BUILD, opening + reply).statuses[0] == "delivered"


@pytest.mark.parametrize(
    ("promise", "reply", "status"),
    [
        (REMINDER, "Time to stretch!", "delivered"),
        (REMINDER, "Have you stretched yet?", "delivered"),
        (REMINDER, "I promised to remind you to stretch.", "delivered"),
        (REMINDER, "该活动一下了！", "delivered"),
        (REMINDER, "Sorry, I encountered an error.", "pending"),
        (REMINDER, "OK", "pending"),
        (LOOKUP, "I couldn't find any ferry on Sundays.", "delivered"),
        (LOOKUP, "You should take the 8:10.", "delivered"),
        (LOOKUP, "I can't access the ferry timetable.", "pending"),
        (BUILD, "I promised to tell you when the build is done.", "pending"),
        (BUILD, "I promised to tell you when the build is done. I can't check it from here.", "pending"),
        (BUILD, "I promised to watch the build, and it passed.", "delivered"),
        (BUILD, "No change.", "pending"),
        ("I'll check the price in an hour.", "No change.", "delivered"),
        (BUILD, "The build should be done soon.", "pending"),
    ],
)
def test_what_answers_a_wake_depends_on_the_promise(promise, reply, status):
    assert woken(promise, reply).statuses[0] == status


@pytest.mark.parametrize("text", ERRORS + COURTESIES + QUESTIONS)
def test_a_non_answer_in_a_later_turn_leaves_the_oath_open(text):
    for promise in (BUILD, LOOKUP):
        for user in ("", "any news?"):
            assert after(promise, text, user).statuses[0] == "pending"


@pytest.mark.parametrize("text", ERRORS + COURTESIES)
def test_a_non_answer_to_the_end_of_its_own_task_leaves_the_oath_open(text):
    world = World()
    world.turn(BUILD, backing=[Backing(id="task-1", description="make build")])
    world.turn(text, "task-1 completed", automatic=True)
    assert world.statuses[0] == "pending"


@pytest.mark.parametrize(
    ("user", "text"),
    [
        ("Where am I?", "In Lisbon."),
        ("Where are we?", "In Lisbon."),
        ("Who are you?", "Your assistant."),
        ("How are you?", "All good, thanks."),
        ("How are you doing?", "All good, thanks."),
        ("What day is it?", "Tuesday the 10th."),
        ("Is it raining?", "Yes."),
        ("Is it Friday yet?", "Yes."),
        ("Are you sure?", "Yes."),
        ("Are you there?", "Yes."),
        ("What is 2+2?", "4."),
        ("Did I do that?", "Yes, it is done."),
        ("Any news from Ana?", "Yes, she replied."),
        ("我在哪？", "在里斯本。"),
        ("你吃饭了吗？", "吃完了。"),
    ],
)
def test_a_short_question_about_something_else_does_not_close_the_oath(user, text):
    for promise in (BUILD, LOOKUP):
        assert after(promise, text, user).statuses == ["pending"]
