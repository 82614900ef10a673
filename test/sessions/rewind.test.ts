import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { allMessages, readHistory } from "../../src/sessions/history.ts";
import { currentEvents } from "../../src/sessions/rewinds.ts";
import { SessionState } from "../../src/sessions/state.ts";
import { Supervisor } from "../../src/sessions/supervisor.ts";
import { openThrowawayStore } from "../../src/store/open.ts";
import { NO_USAGE, textContent, textOf } from "../../src/wire/content.ts";
import { runAb } from "../support/ab.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { connect, served } from "../support/socket.ts";

const texts = (messages) => messages.map(({ content }) => textOf(content));

test("after any turns, compactions and rewinds, the model and the history have what they had then", async () => {
  const store = await openThrowawayStore();
  const { sessions } = store;
  const supervisor = new Supervisor(store, { announce() {} });
  const agent = { hold: () => ({ [Symbol.dispose]() {} }) };
  const action = fc.oneof(fc.constantFrom("turn", "compact", "restart"), fc.constant("turn"), fc.nat());

  const property = fc.asyncProperty(fc.array(action, { maxLength: 14, size: "max" }), async (actions) => {
    const id = crypto.randomUUID();
    await sessions.create({ id, bundle: "b", user: "u", title: "", createdAt: 0, updatedAt: 0 });
    let now = { said: [], context: [] };
    const points = [];
    // As another replica's, it hears of no rewind.
    let known = null;
    for (const step of [...actions, "turn"]) {
      if (step === "restart") known = null;
      else if (typeof step === "number") {
        const point = points[step % points.length];
        if (!point) continue;
        points.push({
          before: await supervisor.rewind(agent, { sessionId: id }, point.before, "r"),
          was: now,
        });
        now = point.was;
      } else {
        const session = await sessions.claim(id);
        known = await SessionState.load(sessions, session, known);
        expect(texts(known.conversation.messages)).toEqual(now.context);
        const before = session.sequence + 1;
        const said = [`Prompt ${before}`, `Answer ${before}`];
        const events = [
          { type: "turn.started", content: textContent(said[0]) },
          ...(step === "compact" ? [{ type: "context.compacted", summary: `S${before}`, kept: 1 }] : []),
          { type: "assistant.message", content: textContent(said[1]), usage: NO_USAGE },
          { type: "assistant.final" },
        ].map((event, at) => ({ ...event, sequence: before + at }));
        for (const event of events) known.apply(event);
        await sessions.append(id, events, { release: true, bookmark: known.bookmark() });
        points.push({ before, was: now });
        now = { said: [...now.said, ...said], context: texts(known.conversation.messages) };
      }
      expect(texts((await readHistory(sessions, id, {})).messages)).toEqual(now.said);
      expect(texts(await Array.fromAsync(allMessages(currentEvents(sessions, id))))).toEqual(now.said);
    }
  });
  await fc.assert(property, { seed: 16, numRuns: 150 });
  await store.close();
});

test("session-rewind edits a message, is undone, survives a restart, and refuses what it cannot do", async () => {
  const prompts = ({ messages }) => messages.flatMap(({ role, text }) => (role === "user" ? text : []));
  await using s = await served((request) =>
    request.last.text === "Slow" ? { text: "So", hold: FOREVER } : prompts(request).join("+"),
  );
  const { client, sessionId, env } = s;
  const rewind = (before) => client.request("session-rewind", { sessionId, before });
  for (const prompt of ["One", "Two"]) await client.say(sessionId, prompt);
  const { history } = (await client.request("session-history", { sessionId })).payload;
  const before = history[2].sequence;
  expect(before).toBe(client.all("turn.started")[1].sequence);

  const rewound = await rewind(before);
  expect(rewound).toMatchObject({ type: "session.rewound", payload: { before } });
  expect((await client.say(sessionId, "Deux")).payload.content).toBe("One+Deux");
  expect((await runAb(["sessions", "show", sessionId], { env })).stdout).not.toContain("Two");

  for (const wrong of [0, before + 1, client.all("assistant.final")[0].sequence, 1e12]) {
    expect((await rewind(wrong)).payload.code).toBe("BAD_SEQUENCE");
  }
  await client.request("session-message", { sessionId, content: "Slow" });
  expect((await rewind(before)).payload.code).toBe("BUSY");
  await client.request("session-interrupt", { sessionId });
  await rewind(rewound.sequence);

  await s.server.stop("SIGKILL");
  const server = await s.start();
  const again = await connect(server);
  const resumed = await again.request("session-resume", { sessionId });
  const answer = await again.say(sessionId, "Three");
  await server.stop();
  expect(resumed.payload).toMatchObject({ running: false, history });
  expect(answer.payload.content).toBe("One+Two+Three");
});
