// The plugin inside OpenClaw's gateway: it pairs each run with what people saw of it, offers the tools, and
// holds a wake to its ticket. It has no hook that can change an outgoing message: merely registering one
// turns off the live preview in every chat.

const TICKETS = `${INSTALLATION.stateDir}/openclaw-wakes`;
const WAKE_RUN = /^(wake_[0-9a-f]{20})-[0-9a-f]+$/;
const SILENCE = /^\W*(NO_REPLY|HEARTBEAT_OK)?\W*$/u;
const WEB = "webchat";
const SEND_MS = 15000; // for a reply to reach its chat
const SETTLE_MS = 60000; // for a run to be retried, or declared over
const MORE_MS = 500; // for the next message of one reply
const ALIVE_MS = 60000;
const REMEMBERED = 1000;
const ARGUMENT_CHARACTERS = 4000;

// The gateway loads this file more than once, and sends one turn's hooks to different copies.
const shared = (globalThis[Symbol.for(`oathkeeper:${INSTALLATION.stateDir}`)] ??= {
  bridge: null,
  service: null,
  runs: new Map(),
  senders: new Map(),
  chats: new Map(),
  commands: new Map(),
  activeAt: new Map(),
  backing: new Map(),
  sent: [],
});

function remember(map, key, value, most = REMEMBERED) {
  map.delete(key);
  map.set(key, value);
  if (map.size > most) map.delete(map.keys().next().value);
}

function bridge() {
  const busy = () => [...shared.runs.values()].filter((run) => run.isBusy).map((run) => run.sessionKey);
  return (shared.bridge ??= openBridge({
    state: () => ({ info: { gateway: shared.service ? gateway() : null, busy: [...new Set(busy())] } }),
    handlers: { launch: () => ({ command: [process.execPath, process.argv[1]], env: process.env, port: shared.port, now: Date.now() }) },
  }));
}

/** What tells this gateway from another profile's. */
function gateway() {
  return process.env.OPENCLAW_CONFIG_PATH ?? process.env.OPENCLAW_STATE_DIR ?? "";
}

function place({ channel, accountId, to }) {
  if (!to || channel === WEB) return WEB;
  return `${channel}:${accountId ?? "default"}:${to.startsWith(`${channel}:`) ? to.slice(channel.length + 1) : to}`;
}

/** A group has a session of its own. Everyone's direct messages may share one. */
function conversation(sessionKey, chat) {
  const conversationId = /:(group|channel):/.test(sessionKey) ? sessionKey : `${sessionKey}/${place(chat)}`;
  return { agentId: sessionKey.split(":")[1] ?? "", conversationId };
}

// Wakes

function ticketOf(runId) {
  const wakeId = WAKE_RUN.exec(runId ?? "")?.[1];
  if (!wakeId) return null;
  try {
    return { ...JSON.parse(bridgeFs.readFileSync(`${TICKETS}/${wakeId}`, "utf8")), wakeId };
  } catch {
    return { wakeId, issuedAt: 0, route: { tools: [] } };
  }
}

/** One run a wake, and only if nothing has happened in the session since the daemon decided on it. */
function admits(ticket, { runId, sessionKey }) {
  const claim = `${TICKETS}/${ticket.wakeId}.began`;
  try {
    if (bridgeFs.existsSync(claim)) return bridgeFs.readFileSync(claim, "utf8") === runId;
    if ((shared.activeAt.get(sessionKey) ?? 0) >= ticket.issuedAt) return false;
    bridgeFs.writeFileSync(claim, runId, { flag: "wx", mode: 0o600, flush: true });
    return true;
  } catch {
    return false;
  }
}

// Runs

function begin(ctx) {
  const { runId, sessionKey, senderId, channel, trigger } = ctx;
  if (!runId || !sessionKey || sessionKey.includes(":subagent:")) return null;
  if (!shared.runs.has(runId)) {
    const ticket = ticketOf(runId);
    const sender = shared.senders.get(`${sessionKey} ${channel} ${senderId}`);
    const chat = ticket?.route.chat ?? sender?.chat ?? (channel === WEB ? { channel } : null);
    const who = { senderId, senderName: sender?.name, automatic: !senderId || trigger !== "user" };
    const run = { runId, sessionKey, chat, ticket, ...who, said: [], shown: [], calls: new Map() };
    remember(shared.runs, runId, { ...run, chatId: ctx.channelId, startedAt: Date.now() }, 200);
    if (ticket) report("started", shared.runs.get(runId));
  }
  const run = shared.runs.get(runId);
  clearTimeout(run.timer);
  Object.assign(run, { isBusy: true, isOver: false, aliveAt: Date.now() });
  remember(shared.activeAt, sessionKey, Date.now());
  bridge().beat();
  return run;
}

function report(event, run, fields) {
  const { sessionKey, chat, ticket } = run;
  if (chat) bridge().send({ event, ...conversation(sessionKey, chat), wakeId: ticket?.wakeId, ...fields });
}

function finishIn(run, milliseconds) {
  clearTimeout(run.timer);
  run.timer = setTimeout(quietly(() => finish(run)), milliseconds);
  run.timer.unref?.();
}

/** Also for a message that arrives after its run has been reported. */
function finish(run) {
  clearTimeout(run.timer);
  run.isOver = true;
  const shown = run.chat?.channel === WEB ? [run.reply ?? ""] : run.shown.splice(0);
  if (run.chat && (!run.isReported || (shown.length && run.chat.channel !== WEB))) {
    const { conversationId } = conversation(run.sessionKey, run.chat);
    const { senderId, senderName, automatic, prompt, interrupted, chat, sessionKey } = run;
    const route = run.ticket?.route ?? { gateway: gateway(), sessionKey, chat, senderId, ...allowed(run) };
    const calls = [...run.calls.values()];
    const turn = { shown, prompt, senderId, senderName, automatic, interrupted, route, calls };
    report("ended", run, { ...turn, backing: backingOf(conversationId) });
    run.calls.clear();
    run.isReported = true;
  }
  run.isBusy = false;
  remember(shared.activeAt, run.sessionKey, Date.now());
  bridge().beat();
}

/** A heartbeat runs as the owner in anyone's chat, so it gets no more than that chat's last person had. */
function allowed(run) {
  const known = shared.chats.get(place(run.chat));
  if (!run.automatic && known) known.rights = { tools: run.tools, isOwner: run.isOwner };
  if (!run.automatic || !known?.rights) return { tools: run.tools, isOwner: run.isOwner };
  const tools = known.rights.tools?.filter((name) => run.tools?.includes(name) ?? true) ?? run.tools;
  return { tools, isOwner: run.isOwner && known.rights.isOwner };
}

const letters = (text) => text.replace(/\[\[.*?\]\]|^MEDIA:.*$|[^\p{L}\p{N}]/gmu, "");

/** OpenClaw adds prefixes and notes to a reply, and cuts a long one into pieces. */
function overlaps(one, other) {
  const [short, long] = [letters(one), letters(other)].sort((a, b) => a.length - b.length);
  return Boolean(short) && [short.slice(0, 60), short.slice(-60)].some((piece) => long.includes(piece));
}

/** A sent message seldom names its run. It may come before the run's end, or after the next has begun. */
function isFrom(run, sent) {
  if (sent.runId) return sent.runId === run.runId;
  const isJob = run.sessionKey.includes(":cron:");
  const isOthers = run.chat && place(run.chat) !== place(sent.chat) && shared.chats.has(place(sent.chat));
  const isHere = (isJob || sent.sessionKey === run.sessionKey) && !isOthers && sent.at >= run.startedAt;
  return isHere && run.said.some((text) => overlaps(text, sent.text));
}

function collect(run) {
  const own = shared.sent.filter((sent) => isFrom(run, sent));
  shared.sent = shared.sent.filter((sent) => !own.includes(sent));
  for (const sent of own) {
    run.chat ??= sent.chat;
    // A scheduled job runs in a session of its own, and reports to the one that made it.
    if (run.sessionKey.includes(":cron:")) {
      run.sessionKey = shared.chats.get(place(sent.chat))?.sessionKey ?? sent.sessionKey ?? run.sessionKey;
    }
    run.shown.push(sent.text);
    run.isAnswered ||= overlaps(run.reply ?? "", sent.text);
  }
  return own.length > 0;
}

function settle(run) {
  collect(run);
  run.isOver = true;
  const isSilent = run.interrupted || !letters((run.reply ?? "").replace(SILENCE, ""));
  // A wake's run is over only once its reply has been sent.
  if (run.ticket || run.chat?.channel === WEB || isSilent) finish(run);
  else finishIn(run, run.isAnswered ? MORE_MS : SEND_MS);
}

// Backing

function noteBacking(run, toolName, params, details) {
  const add = (id, description, rest) => id && remember(shared.backing, id, { id, description, run, ...rest });
  if (toolName === "automations" && params.action === "add") {
    const description = [details.name, details.payload?.message ?? details.payload?.text].join(" ").trim();
    add(details.id, description, { firesAt: details.nextRunAtMs, recurring: details.schedule?.kind !== "at" });
  } else if (toolName === "sessions_spawn" && details.status === "accepted") {
    add(details.childSessionKey, params.label ?? params.task);
  } else if (toolName === "exec" && details.status === "running") {
    add(details.sessionId, params.command, { pid: details.pid });
  }
}

function backingOf(conversationId) {
  for (const { id, pid } of shared.backing.values()) {
    try {
      if (pid) process.kill(pid, 0);
    } catch {
      shared.backing.delete(id);
    }
  }
  const isHere = ({ run }) => run.chat && conversation(run.sessionKey, run.chat).conversationId === conversationId;
  return [...shared.backing.values()].filter(isHere).map(({ run, pid, ...rest }) => rest);
}

const textOf = ({ content }) =>
  typeof content === "string" ? content : content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
const clip = (_, value) => (typeof value === "string" ? value.slice(0, ARGUMENT_CHARACTERS) : value);

const hooks = {
  gateway_start: ({ port }) => void (shared.port = port),

  message_received({ content, senderId, threadId, metadata }, { channelId, accountId, conversationId, sessionKey }) {
    const to = channelId === WEB ? undefined : conversationId;
    const chat = { channel: channelId, accountId, to, threadId: threadId?.toString() };
    remember(shared.senders, `${sessionKey} ${channelId} ${senderId}`, { chat, name: metadata?.senderName });
    remember(shared.chats, place(chat), { ...shared.chats.get(place(chat)), sessionKey });
    if (content.trimStart().startsWith("/")) remember(shared.commands, sessionKey, { chat, at: Date.now() });
  },

  before_agent_reply(_, ctx) {
    const ticket = ticketOf(ctx.runId);
    if (ticket && !admits(ticket, ctx)) return { handled: true };
  },

  before_prompt_build({ prompt, currentUserMessage }, ctx) {
    const run = begin(ctx);
    if (!run) return;
    run.prompt ??= currentUserMessage ?? prompt;
    if (run.ticket?.route.tools) return { toolsAllow: run.ticket.route.tools };
  },

  before_agent_run({ senderIsOwner }, { runId }) {
    if (shared.runs.has(runId)) shared.runs.get(runId).isOwner = senderIsOwner === true;
  },

  llm_input({ runId, tools }) {
    if (shared.runs.has(runId)) shared.runs.get(runId).tools ??= tools?.map((tool) => tool.name);
  },

  after_tool_call({ runId, toolCallId, toolName, params, result, error }) {
    const [run, details] = [shared.runs.get(runId), result?.details ?? {}];
    if (!run) return;
    if (toolName === "message") {
      const isHere = details.sourceReplyRoute === "current-source" || String(details.chatId) === run.chatId;
      if (isHere || details.messageDelivery?.sourceReplyDelivered) run.said.push(params.message ?? params.caption ?? "");
    } else {
      const call = { id: toolCallId, name: toolName, arguments: JSON.parse(JSON.stringify(params, clip)) };
      remember(run.calls, `${toolName} ${toolCallId}`, { ...call, succeeded: !error && !details.exitCode }, 200);
      if (!error) noteBacking(run, toolName, params, details);
    }
    if (run.ticket && Date.now() - run.aliveAt > ALIVE_MS) {
      run.aliveAt = Date.now();
      report("working", run);
    }
  },

  // A retry repeats this, and a model error counts as a success.
  agent_end({ runId, messages, success }) {
    const run = shared.runs.get(runId);
    if (!run) return;
    const turn = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1);
    const replies = turn.filter(({ role }) => role === "assistant");
    run.said.push(...replies.map(textOf));
    run.reply = replies.length ? textOf(replies.at(-1)) : "";
    run.interrupted = !success || ["aborted", "error"].includes(replies.at(-1)?.stopReason);
    if (run.isOver) settle(run);
    else finishIn(run, SETTLE_MS);
  },

  message_sent({ to, content, success, sessionKey, runId }, { channelId, accountId }) {
    if (!success || !content) return;
    const sent = { text: content, chat: { channel: channelId, accountId, to }, sessionKey, runId, at: Date.now() };
    shared.sent = [...shared.sent.slice(-200), sent];
    const runs = [...shared.runs.values()].filter((run) => isFrom(run, sent));
    const run = runs.find((each) => each.isBusy) ?? runs.findLast((each) => !each.isAnswered || runId);
    if (run && collect(run) && run.isOver) finishIn(run, MORE_MS);
  },

  // The session's id stays the same, and nothing says whose command it was.
  session_end({ reason, sessionKey }) {
    if (!["new", "reset", "deleted"].includes(reason) || /:(subagent|cron):/.test(sessionKey)) return;
    const command = shared.commands.get(sessionKey);
    shared.commands.delete(sessionKey);
    for (const run of shared.runs.values()) if (run.sessionKey === sessionKey && run.isBusy && run.isOver) finish(run);
    remember(shared.activeAt, sessionKey, Date.now());
    const chat = command && Date.now() - command.at < SETTLE_MS ? command.chat : { channel: WEB };
    bridge().send({ event: "reset", ...conversation(sessionKey, chat) });
  },

  subagent_ended: ({ targetSessionKey }) => void shared.backing.delete(targetSessionKey),

  cron_changed({ action, jobId, job, nextRunAtMs }) {
    const firesAt = nextRunAtMs ?? job?.state?.nextRunAtMs;
    if (action === "removed" || job?.enabled === false) shared.backing.delete(jobId);
    else if (firesAt && shared.backing.has(jobId)) shared.backing.get(jobId).firesAt = firesAt;
  },
};

function onAgentEvent({ runId, stream, data }) {
  const run = stream === "lifecycle" && shared.runs.get(runId);
  if (!run || run.isOver || !["end", "error"].includes(data.phase)) return;
  if (data.phase === "error" && !data.executionSettled) return finishIn(run, SETTLE_MS);
  run.interrupted ||= Boolean(data.aborted);
  settle(run);
}

function toolFor({ name, description, parameters }, { sessionKey, deliveryContext, senderIsOwner }) {
  async function execute(_, given) {
    const caller = sessionKey ? conversation(sessionKey, deliveryContext ?? {}) : {};
    const text = await bridge().callTool(name, given, { ...caller, isOwner: senderIsOwner === true });
    return { content: [{ type: "text", text }], details: {} };
  }
  return { name, label: name, description, parameters, execute };
}

/** An error in some hooks would block the person's own turn. */
function quietly(hook) {
  return (...given) => {
    try {
      return hook(...given);
    } catch {}
  };
}

function register(api) {
  for (const [name, hook] of Object.entries(hooks)) api.on(name, quietly(hook));
  for (const tool of INSTALLATION.tools) api.registerTool((ctx) => toolFor(tool, ctx), { name: tool.name });
  const disconnect = () => (shared.bridge?.close(), (shared.bridge = shared.service = null));
  let unsubscribe;
  const service = {
    id: "oathkeeper",
    start() {
      disconnect();
      shared.service = service;
      unsubscribe = api.runtime.events.onAgentEvent(quietly(onAgentEvent));
      bridge();
    },
    stop() {
      unsubscribe?.();
      for (const run of shared.runs.values()) if (run.isBusy && run.isOver) quietly(finish)(run);
      if (shared.service === service) disconnect();
    },
  };
  api.registerService(service);
}

export default { id: "oathkeeper", register };
