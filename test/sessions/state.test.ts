import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { cutPoint } from "../../src/agent/compaction.ts";
import { SessionState } from "../../src/sessions/state.ts";
import { NO_USAGE, textContent } from "../../src/wire/content.ts";

const said = (text, ...calls) => ({
  type: "assistant.message",
  content: [{ type: "text", text }, ...calls],
  usage: NO_USAGE,
});

function toolStep(callId, answer) {
  const approval = { callId, rules: [`rule-${callId}`] };
  return [
    said("Calling", { type: "tool-call", callId, tool: "t", args: {} }),
    { type: "tool.call.started", callId, tool: "t" },
    { type: "question", questionId: callId, approval },
    { type: "question.closed", questionId: callId, answer },
    {
      type: "tool.call.completed",
      callId,
      tool: "t",
      result: { content: textContent(`Result of ${callId}`) },
    },
  ];
}

const step = fc.oneof(fc.constantFrom(true, "always", "brief", "note"), fc.nat(80));

test("from its bookmark, a session folds to what its whole log does", () => {
  let skipping = 0;
  const property = fc.property(fc.array(fc.array(step, { maxLength: 6 }), { maxLength: 8 }), (turns) => {
    const whole = new SessionState();
    const log = [];
    const write = (...events) => {
      for (const event of events) whole.apply(log[log.push({ ...event, sequence: log.length + 1 }) - 1]);
    };
    // As after a restart before every turn.
    let bookmark = whole.bookmark();
    for (const [index, steps] of turns.entries()) {
      write({ type: "turn.started", content: textContent(`Prompt ${index}`) });
      for (const action of steps) {
        const { messages } = whole.conversation;
        if (action === "brief") write({ type: "context.briefed", date: `${log.length}`, memories: [] });
        else if (action === "note") write({ type: "context.added", text: `Note ${log.length}` });
        else if (typeof action !== "number") write(...toolStep(`call${log.length}`, action));
        else if (cutPoint(messages, action) > 0) {
          const kept = messages.length - cutPoint(messages, action);
          write({ type: "context.compacted", summary: `Summary ${log.length}`, kept });
        }
      }
      write(said(`Answer ${index}`), { type: "assistant.final" });

      const resumed = new SessionState(bookmark);
      for (const event of log.slice(resumed.sequence)) resumed.apply(event);
      const view = ({
        conversation: { messages, tokens, granted, briefings, openCalls, question },
        turn,
      }) => {
        const told = briefings.map(({ date, at }, position) => [date, position > 0 && at]);
        return { messages, tokens, granted, told, openCalls, question, turn };
      };
      expect(view(resumed)).toEqual(view(whole));
      expect(resumed.bookmark()).toEqual(whole.bookmark());
      if (bookmark) skipping++;
      bookmark = resumed.bookmark();
    }
  });
  fc.assert(property, { seed: 13, numRuns: 1000 });
  expect(skipping).toBeGreaterThan(500);
});
