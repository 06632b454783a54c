"""The word lists behind settling and backing, in English and Chinese.

A pattern is matched against lower-case text. `_any` puts word boundaries round the English
alternatives only, because Chinese has none.
"""

import re


def _any(english: str, chinese: str = "") -> re.Pattern[str]:
    """Alternatives are separated by `|` or a line break."""
    spaced = "|".join(line.strip() for line in english.strip().splitlines())
    # The lookaheads only save time: they spare every alternative a try at each space and each Latin letter.
    unspaced = rf"|(?=[^\x00-\xff])(?:{chinese})" if chinese else ""
    return re.compile(rf"(?<![a-z0-9])(?=\S)(?:{spaced})(?![a-z0-9]){unspaced}")


# Words that say nothing about what a promise is for.

FUNCTION_WORDS = """
    a about above across actually after again against ago ahead all almost along already also although always
    am an and another any anymore anything anyway are around as at away back be because been before being
    below between both but by can cannot could currently definitely did do does doing down during each either
    else even ever every everything exactly few for from fully further had has have having he her here him
    his how however i if immediately in instead into is it its itself just kindly least less like many may
    maybe me meantime meanwhile might mine more most much must my myself need needed needs neither never no
    nor not nothing now of off ok okay on once one ones only onto or other others our out over own per please
    probably properly quick quickly quite rather really right same shall she should since so some someone
    something sorry still such sure than thank thanks that the their them then there these they thing things
    this those though through till to too under unless until up upon us very via want was way we well were
    what whatever when whenever where whether which while who whole why will with within without would yeah
    yep yes yet you your yours btw fyi hey hi hello nah nope oh ah hmm great good nice cool fine perfect
    alright absolutely certainly worries two three four five six seven eight nine ten eleven twelve twenty
    thirty couple half first last next second seconds sec secs minute minutes min mins hour hours hr hrs day
    days week weeks moment bit time pm today tonight tomorrow morning afternoon evening noon later soon
    shortly asap eod monday tuesday wednesday thursday friday saturday sunday
"""
PROMISING_WORDS = """
    answer arrive ask await background began begin buzz came check circle come complete completion confirm
    continue detail dig done end eye figure final finally find finish follow found gave get give go goes
    going gone got happen hear heard hold keep kept kick know land launch let look made make message monitor
    move news note notification notified notify nudge outcome parallel pending pick ping poll post progress
    promise put ran ready recheck remain remind reminder report rest result return run said say see send sent
    set settle share show stand start status take tell told touch try turn update use used using wait watch
    went work wrap write
"""
CHINESE_FILLER = re.compile(
    "第一时间|一会儿?|分钟|小时|秒钟?|[今明后][天早晚]|[上中下]午|[早晚]上"
    "|稍[后等候]|马上|立[即刻]|尽快|现在|目前|正在|已经"
    "|告诉|告知|通知|提醒|回复|答复|汇报|反馈|同步|更新|跟进|结果|消息|进[展度]|情况"
    "|完成|结束|完毕|继续|等待|后台|运行|开始"
    "|检查|查看|确认|一下|一旦|之后|以后|然后|时候|到时|我们|你们|这个|那个|什么"
    "|怎么样?|如何|可以|需要|麻烦|谢谢|好的"
    "|剩[下余]|其[余他]|全部|所有|顺便|另外|对了|不用|不必|算了|取消|停止"
    "|[我你您他她它的了吗呢吧啊是在会将要就再还也都把给向帮请等后完好有没不和与并去来到着过这那个查看发跑已点一二两三四五六七八九十半]"
)
SYNONYMS = {
    "ci": "pipeline checks",
    "test": "suite spec pytest jest vitest",
    "build": "built compile compilation rebuild",
    "deploy": "rollout redeploy",
    "agent": "subagent helper worker",
    "pr": "mr",
    "reply": "respond response replied replies",
    "price": "cost fare",
    "delivery": "parcel package shipment courier",
    "booking": "reservation reserve",
    "benchmark": "bench",
    "database": "db",
}
WORKERS = "agent task job process command script reviewer review scanner finder verifier scout search step"
"""Whatever runs in the background may be called one of these."""

KINDS = [
    "staging production prod 预发 生产",
    "ios android",
    "windows macos linux",
    "frontend backend 前端 后端",
]
"""Each holds alternatives: word of one is no word of another."""

# What a clause says about the work.

UNDER_WAY = _any(
    r"""
    still (?!(?:no|not|nothing|missing)\b)(?:\w+ly )?(?:\w+ing|in|at|on|under|to)
    still (?:stuck|blocked|busy|shows|says|returns|reads|holds)
    still (?:no|not|nothing|open|out|ongoing|needs?|ha(?:s|ve)n't|isn't|aren't|can't)
    (?:not|n't|no|nothing|none)\b[^.;]{0,60}\byet|\w+n't\b[^.;]{0,60}\byet|yet to
    (?:not|\w+n't) (?:quite |been |fully )?(?:done|finished|ready|complete[d]?|back|over|landed|started)
    not arrived
    ha(?:s|ve)(?:n't| not) (?:been )?(?:\w+ed|heard|come|got(?:ten)?|had|sent|run|begun|gone)
    no (?:news|word|updates?|reply|response|answer|results?|sign|eta)|nothing (?:new|back|to report)|so far
    in progress|under ?way|ongoing|in flight|in transit|on (?:its|their|the) way|queued|in the queue
    (?:is|are|remains?|more|\d+) (?:still )?(?:pending|outstanding|running|processing|building)
    (?:is|are|still) being (?!served|used|returned|shown|logged)\w+
    waiting|awaiting|standing by|holding (?:for|until)|working on (?:it|that|this)|(?:is|are) now running
    \w+ to go(?= *(?:$|[.,!)]))|outstanding|and counting
    remaining|(?:\d+|one|two|three|four|five|more|minutes?|min|hours?) (?:left|to go|remains?)
    (?:almost|nearly|about|not) (?:done|there|finished|ready|complete)|half ?way|part ?way|eta
    (?:at|about|around|roughly) \d\d?(?:\.\d+)? ?%(?= *(?:$|[.,;(]|now|and))
    \d\d?(?:\.\d+)? ?% (?:done|complete|through)
    taking (?:a (?:bit|little|lot) )?longer|(?:needs?|give me) (?:a (?:bit|little|few) )?(?:more time|longer)
    (?:a few|another \w+|\d+) more (?:min\w*|seconds|hours)
    another (?:\d+|few|couple)\b[^.;]{0,8}(?:min\w*|hours?)
    (?<!the )re-?(?:started|triggered|launched|queued)(?! (?:once|twice|\d))
    re-?(?:running|trying)|kicked off|(?:has|is) paused|no (?:final|real) (?:result|report|answer)
    (?:under|in) review|takes? up to
    received (?:the|your|my|our) (?:submission|request|application|claim)
    narrow(?:ed|ing) (?:it|things) (?:down )?to (?!one|a )\w+|delayed|postponed|held up|stuck (?:at|in|on)
    (?:line|number) (?:is|was) (?:busy|engaged)|voicemail|left (?:\w+ )?a message|on hold
    (?:nobody|no one) (?:has )?(?:answer|pick|repl)\w+|didn't (?:answer|pick up)|out.of.office|auto-?reply
    todavía|aún no|noch nicht|läuft noch|pas encore|toujours en cours|nog niet|nog bezig|ainda
    """,
    "还[在没未剩差需要]|还有[\\d一二两三四五六七八九十几]|仍[在未然]|尚[未无在]|暂[时无未]|正在|[行理建署试待队载输]中"
    "|没有?(?:消息|回复|结果|完成|结束|进展|更新)|未完成"
    "|剩[下余]|等待|在等|再等|快[好完]了|进度|重新(?:运行|跑|触发)|延误|晚点|占线|没人接|まだ",
)
STEADY = _any(
    r"(?:running|working|holding|looking|going|passing|serving) (?:fine|normally|healthy|steady|ok|good)"
    r"|(?:finished|ended|came in) at [\d.]+ ?%"
    r"|running (?:as normal|on time|late|smoothly|(?:at|on) (?:https?|port|localhost))"
    r"|still at \W?\d[\d,.]*(?![\d.]* ?%)"
    r"|(?:no|nothing|none|0|zero) (?:\w+ ){0,2}(?:remaining|left|pending|outstanding|waiting|in progress)"
    r"|(?:no|nothing|none) (?:\w+ ){0,3}(?:running|queued|in flight|remains?)|no longer \w+ing"
    r"|(?:disk|cpu|memory|usage|battery|rate|coverage|accuracy|humidity|volume)\b[^.;]{0,20} [\d.]+ ?%"
    r"|ha(?:s|ve)(?:n't| not) (?:fired|crashed|failed|recurred|errored|committed|pushed|touched)(?: yet)?"
    r"|(?:good|ready) to go|the remaining|thanks? (?:you )?for waiting|(?:keep|kept) you waiting",
    "运行正常|正常运行|久等",
)
"""Looks like `UNDER_WAY`, and is not."""
RUNNING = _any(
    r"still \w+ing|running|waiting|awaiting|holding|standing by|in progress|under ?way|queued|kicked off"
    r"|re-?(?:running|started|triggered|launched|trying)|not (?:\w+ )?yet"
    r"|(?:nothing|no (?:update|news|result)s?) (?:yet|to report)|(?:\w+n't|not) (?:done|finished|ready)"
    r"|(?:has|is) paused|no (?:final|real) (?:result|report|answer)",
    "还在|正在|仍在|等待|重新|暂无|(?:还没有?|尚未)(?:完|结束|好|出|跑完|消息)",
)
"""The part of `UNDER_WAY` that cannot be a report's list of what is left to do."""
AT_IT = _any(r"still \w+ing (?:on )?(?:it|them)")
SO_FAR = re.compile(
    r"(?!.*(?:\b(?:reply|response|word|news|answer|done|still|yet|updates?|results?|luck|nothing|only|of)\b"
    r"|ed so far)).*\bso far\b.*"
)
"""The whole of a clause that is a reading, and neither a count of progress nor a lack of news."""
LOOK = _any("(?:re-?)?check|look|watch|monitor|eye")
PART_DONE = re.compile(
    r"(?<![\w/.])(\d+|one|two|three|four|five|six|seven|eight|nine)(?: of (?:the )?| out of |/)"
    r"(\d+|two|three|four|five|six|seven|eight|nine|ten)(?![\w/])"
)
NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
VERDICT = _any(
    "pass(?:ed|ing)?|fail(?:ed|ing|s)?|flagged|found|match(?:ed)?|had|have|were|score[d]?", "通过|失败"
)
"""Makes "3 of 6" a finding instead of progress."""
FOR_THE_PERSON = _any(
    r"(?:on|for|awaiting|pending|needs?) (?:you|your)|from you|you (?:still|haven't|have not)"
    r"|let me know|want me to",
    "等[你您]|需要[你您]",
)
UNREAL = _any(
    r"""
    \w+'ll|will|won't|would|should|shall|might|going to|about to|expect(?:ed|ing)? to|let me|plan to
    once|when(?:ever)?|as soon as|until|if|unless|usually|normally(?= \w+s\b)|typically|always
    last (?:time|week|month)
    """,
    "我会|将[会在]|一旦|如果|等.{0,12}[后再就]|完成?后|之后|预计|应该|通常|一般|上次",
)
"""The clause tells what may happen, or what happens as a rule."""
ENDED = _any(
    r"""
    finish(?:ed)|complete[d]?|done|ended|exited|passed|failed|succeeded|successful(?:ly)?|crashed|timed out
    errored|aborted|died|green|merged|landed|deployed|shipped|published|arrived|delivered|confirmed|booked
    approved|rejected|declined|denied|accepted|cleared|refunded|credited|resolved|recovered|restored
    replied|responded|answered|returned|reported|converged|propagated|wrapped up|caught up|signed|paid|issued
    (?:came|come|got|gotten|wrote|heard|called) back|(?:went|gone|came|come) (?:through|in|out|live)
    (?:is|are|'s|'re|now) (?:now |all |both |finally )?(?:ready|back|live|healthy|red|clean|over)
    (?:is|are|now) (?:now |all )?(?:passing|failing)
    (?:is|are|'s|'re) (?:now |all |both |finally )?(?:in|up|out|here|through)(?= *(?:$|[.,:;!(]|and|now))
    (?:\w+ed|built|ran|went) (?:fine|cleanly|smoothly|ok|without)
    all (?:good|clear|set|pass)|(?<=s )pass|(?:passes|fails|succeeds)(?= *(?:$|[.,!]|now|with|on))
    """,
    "完成|完了|完毕|结束|成功|失败|通过|好了|[订约连装]上了|搞定|到了|到账|到货|送达|签收|出来了|回复了|上线|就绪|恢复"
    "|全绿|已经?(?:确认|合|部署|发布|批准|预订|修复|解决|回复|退|生成|生效|发[送给到出货]|上传|导[出入]|同意)",
)
FINDING = _any(
    r"here(?:'s| is| are| you go| they are| it is)|as promised|turn(?:s|ed) out|found"
    r"|findings?|verdict|summary"
    r"|results?|root cause|the (?:cause|answer|culprit|problem|issue|reason) (?:is|was)|caused by|attached"
    r"|again(?= *(?:$|[.,!]))|fixed",
    "结果|如下|发现|查到|原因是|结论",
)
OBSERVED = _any(
    r"""
    (?:i|i've|i have|we|just) (?:just |now |also )?(?:\w{3,}ed|sent|ran|read|went|spoke|took|wrote|got|dug)
    (?:he|she|they) (?:just )?(?:wrote|called|emailed|texted|rang|offered|quoted)
    says?|said|shows?|showed|comes? to|came to|totals?|dropped|rose|sent|unchanged|no change
    """,
    "查了|看了|[^来如]说|表示|显示|总共|一共|合计|已经?",
)
"""Weaker than `FINDING`: said of a job, it may be progress."""
HANDING_OVER = re.compile(
    r"here(?:'s| is| are) (?!.*(?:status|update|progress|stand|so far|where)).*:|.*如下："
)
KNOWING = _any(r"(?:when|once|as soon as) i (?:know|have|find|figure|'ve)|what i find", "有结论|查到|查清")
COMPOSING = _any("write|draft|compose|word|translate", "写|起草|翻译")
PARTICIPLE = re.compile(
    r"(?:\b(?:is|are|has|have)|'s|'re) (?:(?:been|now|fully|all|just|finally) )*(\w+ed)\b"
)
WISH = re.compile(r"\b(?:when|once|as soon as|if) (.*)")
OWN_DOING = re.compile(r"(?:i|we)\b|我")
PASSING = _any("pass(?:e[sd]|ing)?|green|clean|succeeds", "通过")
ROUTINE_CHECKS = "test ci build lint typecheck unit full 测试 构建"
VALUE = re.compile(r"\d|[:：]\s*\S|[一二两三四五六七八九十百千][点号日元块个张]|周[一二三四五六日]")
UNCHANGED = re.compile(r"\W*(?:no changes?|unchanged|(?:the )?same(?: as (?:before|earlier))?|没有?变化)\W*")
"""The whole of a clause. It is a reading, and says that an awaited event has not come."""
UNDER_WAY_WORD = re.compile(r"\W*(?:\w+ing now|pending|running|not yet|working)\W*")
"""The whole of a clause."""
SEVERAL = _any(
    r"all|both|each|every|rest|others|two|three|four|five|six|(?<!#)\d+ \w{3,}s", "都|全部|所有|两"
)
THEY = _any("they|them")
COUNT = re.compile(
    r"(?i)\d+(?: of (?:the )?| out of |/)\d+|[\d.]+ ?%|(?:remaining|other|last|final) \d+"
    r"|(?<![#\w])\d\d? (?=more|left|remaining|to go|done|complete|still|(?:\w+ )?[a-z]{3,}[a-rt-z]s\b)"
)
"""A number that says how far the work is, and not which work it is."""
EARLIER = _any(
    r"previous|yesterday|last night|(?:days?|weeks?) ago|the (?:other|earlier|\w\w) one"
    r"|last (?:time|week's|night's|month's)|when did the last",
    "上一?次",
)
COMING_BACK = _any(
    r"as promised|found it"
    r"|(?:it|that|they)(?:'s|'re| is| are| has| have)? (?:all |just )?(?:\w+ed|done|back|in)"
    r"|^all (?:\d+|two|three|four|five|six|seven|eight|done)|^both"
    r"|final (?:report|results?)|good news|bad news"
    r"|(?:findings|results) (?:are|from)|here (?:are|is) the (?:\w+ )?(?:findings|results?|report)",
    "结果出来|查到了|全部完成",
)
"""Opens a message that picks up an earlier thread."""
OTHER_NEWS = _any(
    r"reminder|heads[- ]up|don't forget|good (?:morning|evening)|fyi|unrelated|separately|by the way|btw"
    r"|new (?:e?mail|message)|^your|^you have|^today|^time (?:to|for)|briefing|digest|daily|weather",
    "提醒|早上好|早安|天气|顺便|另外",
)
"""Opens a message that the agent sends of its own accord about something new."""
NOTIFICATION = _any(
    r"task-notification|subagent_notification|completed?|finished|exited|failed|succeeded", "完成|结束"
)
PREAMBLE = re.compile(
    r"(?im)(?:^|(?<=[.!。] ))[^\w\n]*(?:(?:i'm |i am |this is me )?keeping (?:my|the|that|this)\b"
    r"|(?:earlier,? )?i (?:had )?(?:promised|said i(?:'d| would))|you asked me|(?:the "
    r"|my )?promise\b(?: kept:|:)?"
    r"|(?:i'm )?(?:following up|checking (?:in|back))|regarding|as promised(?=[,:])|as promised$"
    r"|我(?:之前|刚才)?(?:答应|承诺|说过)|(?:兑现|履行)|关于)"
    r"(?:[^.,:;(\n—。，：]|\.(?=\w)){0,200}[.,:;—。，：]?"
)
"""How a woken agent says which promise it is keeping."""
LOOKED = re.compile(r"i (?:just )?(?:checked|looked|rechecked)(?:(?! and )[^:,])*")
"""The whole of a clause that leaves out what it saw."""
STALLING = _any(r"i'll|i will|let me|going to|about to|soon|shortly|\w+\?", "我会|？")
"""Tells a plan or a question from advice, such as "You should take the 8:10"."""
DENIAL = re.compile(
    r"(?:no|nope|nothing|not really|afraid not)\s*(?:[,.!]|$)|not (?:a|as|that|from)\b|没有?[，。]|还没"
)
ASSENT = re.compile(
    r"(?:yes|yep|yeah|(?:it|he|she|they) (?:is|are|did|has|have)(?= *(?:$|[,.:!])))\b"
    r"|是的|对|[^\W没不还快]{1,3}了[，。！]"
)
WHOLE = _any("all|both|everything|every|each|final|last|consolidated|combined", "全部|所有|都|最后")
FOLLOWING_UP = _any(
    r"as promised|following up|circling back|getting back to you|^\W*(?:\w+ ){0,2}update|by the way|btw"
    r"|meanwhile|good news"
    r"|bad news|separately|in the meantime|while i was|^(?:and |oh,? )?(?:also|as for|about|regarding|re)"
    r"|^(?:and )?(?:for|on) [^,:]{1,40}(?=[,:])|(?:too|as well)(?=[.:,!]|$)",
    "顺便|另外|对了|好消息|至于",
)
REMINDING = _any(
    r"remind(?:er|ing)?|nudge|buzz|don't forget|time (?:to|for)|heads[- ]up|wake you|ping you (?:to|about)",
    "提醒|别忘|记得|叫[你您]|该.{1,12}了",
)
DEADLINE = _any("by|within|before|no later than|end of", "之?前|之?内")
AGAIN = _any(r"again|re-?check|another look|once more", "再")
ACKNOWLEDGEMENT = _any(
    r"""
    ok(?:ay)?|k|alright|all right|noted|understood|acknowledged|ack|got it|on it|will do|sure(?: thing)?|roger
    of course|certainly|no (?:problem|worries)(?: at all)?|any ?time|my pleasure
    you're (?:right|welcome)|received|reminder|hi|hello|hey|hmm+|oops|my bad
    (?:so |very |really )?sorry|(?:my )?apologies|apologi[sz]e|thanks?(?: you)?|i forgot|i'm here
    (?:for|about) (?:the|that|any|your|my|this)(?: \w+)?|for (?:reminding me|waiting)|bear with me|please
    (?:one|just a|give me a) (?:moment|sec(?:ond)?|minute)|hang (?:on|tight)|hold on|stand by|wait|stay tuned
    (?:let me|i'll|i will) (?:check|look|see|take a look)|checking|looking(?: into)?|(?:taking|having) a look
    thinking|loading|processing|investigating|pending|running|i'm|i am|i|on|it|that|this|(?:right )?now|again
    """,
    "好的|^好|嗯+|收到|明白了?|知道了|了解|没问题|请?稍[等候](?:一下|片刻)?|很?抱歉|对不起|不好意思|谢谢(?:提醒)?"
    "|让?我(?:这就|马上)?[来去]?[看查][看查一]下?|马上",
)
"""A clause made of nothing but these answers nothing."""
LOOKING = re.compile(
    r"\W*(?:(?:ok(?:ay)?|sure|sorry),? )?(?:i'm |i am |now |just )*"
    r"(?:(?:re-?)?checking|looking (?:at|into|up)|fetching|pulling up|investigating|querying) [^:,\d]*"
)
"""The whole of a clause that only says what the agent is about to read."""
_PLUMBING = (
    r"(?:an?|the|your|our|all|this|api|llm|ai|models?|providers?|upstream|gateway|server|service|http|network"
    r"|internal|unexpected|unknown|request|stream|session|connection|authentication|auth"
    r"|oauth|token|tool|call"
    r"|claude|openai|anthropic|gemini|codex|error|exception|code|status|fatal|failed|with|is|are|was|has|been"
    r"|currently|temporarily|type|message|maximum|max|daily|weekly|hour|\d+)"
)
TROUBLE = re.compile(
    r"\W*(?:(?:i'm |i am |so |very )*(?:sorry|apologies|i apologi[sz]e|oops|unfortunately"
    r"|i'm afraid|hmm)\W+)*(?:"
    # The agent could not look.
    r"(?:i|we)(?:'ve| have|'m| am)? (?:just )?(?:encountered|hit|ran into|run into|got"
    r"|had|having|experienc\w+)"
    r" (?:an? |some |my |the )?(?:\w+ ){0,2}(?:error|problem|issue|snag|trouble|difficult\w+|limit)s?\b"
    r"|(?:(?:i|we)(?:'m| am| was)? )?(?:still |currently )?"
    r"(?:can't|cannot|can not|couldn't|could not|unable to|(?:not|wasn't) able to|failed to) (?:\w+ly )?"
    r"(?:access|reach|check|connect|retrieve|fetch|see|tell|verify|determine|confirm|look|view|load|respond"
    r"|answer|help|assist|recall|remember|do (?:that|this)"
    r"|get (?:a |the )?(?:\w+ )?(?:response|status|through)"
    r"|(?:process|complete|generate|handle) (?:that|this|your|a re|the re)\w*)\b"
    r"|i (?:\w+ly )?(?:(?:don't|do not|no longer) have|have no|lost|lack) (?:\w+ ){0,3}"
    r"(?:access|ability|way|tools?|permissions?|information|record|context|memory|visibility)\b"
    r"|i(?: don't| do not|'m not| am not) (?:know|sure|recall|remember|understand)\b"
    r"|i (?:need|require) (?:\w+ )?(?:permission|approval|access)|i seem to have (?:lost|forgotten)"
    r"|i (?:don't|do not) see any \w+ (?:running|in progress)|(?:not sure|no idea|unknown|n/a)\W*$"
    # Its runtime speaks in its place.
    r"|max(?:imum)? (?:\w+ ){1,3}(?:reached|exceeded)|(?:调用)?(?:模型|工具)(?:调用)?失败"
    r"|something went wrong|there (?:was|has been) an? (?:\w+ )?(?:error|problem|issue)(?! (?:in|at|on)\b)"
    r"|(?:please )?(?:try again|retry|run /login|log ?in again)|you(?:'ve| have)? (?:exceeded|reached|hit) "
    r"(?:your|the) (?:\w+ ){0,2}(?:limit|quota)|agent failed before|traceback \(most|execution error"
    rf"|(?:{_PLUMBING}[\W_]+){{0,8}}(?:(?:rate|usage|token|spending)[ _-]?limit\w*"
    r"|too many requests|overloaded\w*"
    r"|(?:session|hour|daily|weekly) limit|quota|insufficient[ _](?:quota|credits"
    r"|balance)|out of credits|at capacity"
    r"|context[ _](?:length|window|overflow|limit)|(?:invalid|incorrect|missing|no) (?:x-)?api[ _-]key"
    r"|unauthori[sz]ed|forbidden|bad gateway|(?:service|temporarily|currently) unavailable|gateway time-?out"
    r"|error (?:has )?occurred|(?:api|server|network|connection|provider|unknown|internal|stream)[ _]?error"
    r"|(?:request|connection|stream|authentication|fetch|models|call) (?:was )?"
    r"(?:failed|timed out|timeout|refused|reset|closed|lost|aborted|disconnected)"
    r"|(?:token|session) (?:has )?expired"
    r"|credit balance|model not found|(?:execution|use|call) (?:was )?(?:denied|rejected|blocked)"
    r"|econn\w+|etimedout|socket hang up|(?:permission|access) denied|not logged in)\b"
    r"|error\W*(?:$|(?:code\W+)?[45]\d\d\b|time)"
    r"|(?:很?抱歉|对不起|不好意思)?[，,]?(?:我?(?:暂时|目前|现在)*(?:无法|不能|没法|没有权限)"
    r"(?:访问|获取|查[看询]|连接|确认|处理|回[答复]|检查)"
    r"|(?:我|系统|处理.{0,6}时)?(?:遇到|发生|出现?)了?.{0,4}(?:错误|问题|异常)"
    r"|(?:系统|服务器?|网络|模型|接口|请求|连接|api ?)(?:调用|请求|连接|内部|暂时)?"
    r"(?:错误|异常|繁忙|超时|失败|不可用|过载|过于频繁)"
    r"|出错了|请(?:稍后)?[再重]试|(?:已达到?|触发|超出).{0,6}(?:限制|限流|上限)|(?:额度|余额|配额)(?:不足|已用[完尽])))"
)
"""Opens a clause about the speaker's own failure. "The build hit an error" is a result."""
SILENCE = re.compile(
    r"\W*(?:no[_ ]?reply|no[_ ]response(?: (?:requested|needed|required))?|heartbeat[_ ]ok"
    r"|(?:announce|reply)_skip"
    r"|no[_-]?op|silent|silence|no (?:content|output)|empty(?: response)?)?\W*"
)
RUNTIME_ERROR = re.compile(
    r"\W*(?:api error\b|agent couldn't generate|request (?:timed out|interrupted)|internal server error\W*$"
    r"|(?:you've hit your|claude ai usage) limit|credit balance is too low|prompt is too long)"
)

# What the person says.

CALLING_OFF = _any(
    r"""
    never ?mind|nvm|forget (?:it|that|about|the)|(?:don't|do not|dont) (?:bother|worry about|need)|no need
    (?:don't|do not|dont) (?:remind|check|ping|watch|monitor|follow|wait|update|tell|send|look|chase)
    (?:no longer|not) (?:need(?:ed)?|necessary|relevant|required|interested)|(?:needn't|don't have to)
    no \w+ (?:needed|necessary|required)|(?:delete|remove|clear)(?= (?:that|the|this|my) (?:\w+ )?reminder)
    (?<!n't )(?<!not )(?:cancel|scrap|scratch|drop|skip|abort|kill|abandon|ditch|disregard|stop|quit)
    call (?:it|that) off|hold off|leave (?:it|that)|stand down|(?:doesn't|does not) matter
    i(?:'ll| will| can)? (?:\w+ ){1,6}myself
    i(?:'ve| have)? already (?:\w+ed|did|done|got|took|paid|sent|found)
    i'll take it from here
    """,
    "算了|不用|不必|不需要|取消|别管|别再|停止|停掉|我自己|我已经",
)
SOMEONE_ELSE = _any("they|he|she|it|users?|to|will|would|might")
"""Before "cancel" or "stop", makes it a description and not an order."""
LETTING_GO = _any(r"never ?mind|nvm|forget|cancel|stop", "算了|取消")
INSISTING = _any(
    r"(?:don't|do not|dont|never) (?:forget|stop|cancel|drop|skip)|no need to (?:rush|hurry|apologi[sz]e)"
    r"|(?:don't|do not) need (?:it|that|this|them) (?:until|before|right|urgently)|if|unless|until|why|how",
    "别忘|不要忘|不用[急着]|不要取消|如果",
)
CALL_OFF_WORDS = """
    abandon abort bother call cancel care chase clear delete disregard ditch dont drop forget handle
    interested kill leave longer matter mind necessary nevermind nvm quit relevant remove required scrap
    scratch skip sort stop worry
"""
STANDING_DOWN = _any(
    r"i (?:won't|will not)|(?:i'll|i will|i've|i have) (?:stop|drop|cancel|leave|skip)\w*|no longer"
    r"|cancell?ed|dropped|dropping|scrapped|stopped|killed|aborted|deleted|called off",
    "已取消|取消了|不再|不会再",
)
MOVING = _any(
    r"instead|actually|rather|make (?:it|that)|move[d]?|change[d]?|push(?:ed)?|reschedule[d]?|postpone[d]?"
    r"|snooze|not",
    "改[成到为]|推迟|提前|换[成到]",
)
MOVING_WORDS = "change push reschedule postpone snooze earlier better"
ADDING = _any("also|too|as well|another|again|second", "也|再|还要")
ASKING_WORDS = """
    a about again ah all along already alright an and answer answered any anything are at back been by can
    check come coming complete completed could d did do does doing done else eta everything far find finish
    finished for found from get getting give go going gone good got green happen happened has have he hear
    heard hello her hey hi him hm hmm how in is it its joy land landed left long longer look looking looks
    luck me morning much new news now of oh ok okay on one out over pass passed please pls progress quick
    ready replied reply respond response result results running s said say she so sorry stand state status
    still thanks that the them then there they things this through to turn up update updates us verdict wait
    waiting we well went what whats where with word work worked working yet you
    说 发 怎 么 样 如 何 了 好 吗 没 完 成 进 展 度 有 消 息 结 果 呢 然 后 所 以 现 在 出
    来 跑 弄 搞 定 查 到 还 啊 呀 那 个
"""
"""All that it takes to ask how things stand without naming them. "Is it Friday yet?" has a word more."""
BARE_QUESTION = re.compile(
    r"(?:(?:and|so|well|ok|okay|still|going|is|it|are|they|anything|new|done|ready"
    r"|finished|back|running|results?"
    r"|now|there|heard|up|out|in|live|did|has|work|(?:how|what) about|verdict"
    r"|(?:can|could) you (?:check|look)"
    r"|呢|然后|所以|现在)[ ,]*){0,4}(?:[?？]+|呢)"
)
QUESTION = re.compile(r"[?？吗]|^(?:\w+,? )?(?:what|which|who|when|where|why|how|is|are|does|did)\b")
GO_AHEAD = re.compile(
    r"(?:(?:ok|okay|k|yes|yep|yeah|sure|thanks?|you|thx|ty|great|cool|good|fine|perfect"
    r"|please|go|on|ahead|do|it"
    r"|hello|hi|no (?:rush|hurry|problem|worries)|cheers|nice"
    r"|continue|proceed|carry|sounds|then|好的?|嗯|行|谢谢|继续)\W*){0,6}\W*"
)
STATES = "idea green red pass fail succeed live healthy stuck propagate reply respond 通过 成功 失败"
"""A question about an oath may bring in these and still be about the oath."""
ASKING_FOR_NEWS = _any(r"news|updates?|progress|status|eta|yet|luck", "进[展度]|消息")
ASKING_AFTER = _any(
    r"""
    any (?:news|updates?|luck|joy|word|progress|results?|reply|response)|getting on|status|progress
    update|eta|yet|news
    how(?:'s| is| did| are(?! you)| was|'d)\b.{0,50}\b(?:go|going|coming|look|looking|doing|turn out)|how far
    (?:is|are|did|has|have|was|were)\b.{0,50}\b(?:done|ready|finish\w*|complete\w*|back|pass\w*|green|land\w*)
    (?:did|has|have)\b.{0,50}\b(?:arrive\w*|answer\w*|respond\w*|come|repl\w+|hear\w*|find|found|work\w*|through|check\w*)
    (?:is|has|did) it \w+\?|(?:are|have|did) they \w+\?
    how(?:'s| is| are) (?:the|my|our|it|that)
    what (?:about|happened|did you find|came)|where are we (?:on|with|at)|still (?:waiting|running)
    """,
    "怎么[样说]|如何了|好了[吗没]|完了[吗没]|了[吗没]|进[展度]|有消息|有结果|有发现",
)

# What backs a promise.

SERVICE = _any(
    r"""
    (?:dev|development|web|local|http|preview|api|mock|app|docs?|language|mcp)[ .-]?server|runserver|serve
    (?:npm|pnpm|yarn|bun)(?: run)? (?:dev|start)|(?:next|vite|astro) dev|uvicorn|nodemon|storybook|tail -f
    (?:start|run)(?:ing)? (?:the )?(?:\w+ )?server|compose up|port-forward|tunnel|ngrok|watch mode
    file watcher
    """,
    "开发服务器",
)
"""Runs until it is killed, so its end brings nobody back."""
ROUTINE = _any(r"daily|weekly|monthly|nightly|hourly|every|each (?:day|morning|evening)", "每[天日周月小]")
ROUTINE_PROMPT = _any(
    r"scheduled|cron|heartbeat|daily|weekly|hourly|every|briefing|digest", "定时|每[天日周]"
)
OUTSIDE = _any(
    r"repl(?:y|ies)|responds?|answers|what (?:\w+ ){1,2}says?|hear (?:back|from)"
    r"|(?:gets?|writes?|calls?) back to (?:me|us)|approves?"
    r"|signs?|opens",
    "回复|答复|回信|到货|批准",
)
"""An event that people bring about, which no background task stands for."""
