// The plugin inside OpenCode's terminal interface. The server is never told which session is on the
// screen, so it hears nothing of one that is reopened, or left with /new.

const LOOK_MS = 200;

async function tui(api) {
  const opened = new Set();
  let shown = null;
  const bridge = openBridge({
    state: () => ({ open: [...opened].map((conversationId) => ({ conversationId })), info: { shown } }),
  });

  function look() {
    const { name, params } = api.route.current;
    if (name === "home" && shown) {
      bridge.send({ event: "reset", sessionId: shown });
      shown = null;
      bridge.beat();
    }
    const session = name === "session" && api.state.session.get(params.sessionID);
    if (session && !session.parentID && session.id !== shown) {
      opened.add((shown = session.id));
      bridge.beat();
    }
  }

  const timer = setInterval(() => {
    try {
      look();
    } catch {}
  }, LOOK_MS);
  timer.unref?.();
  api.lifecycle.onDispose(() => (clearInterval(timer), bridge.close()));
}

export default { id: "oathkeeper-screen", tui };
