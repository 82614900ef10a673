// Measures how much of each request a provider could take from its prompt cache.
import { makeBundle, scratch, startAb } from "./ab.ts";
import { MODELS, startMockModel } from "./mocks/mock-model.ts";
import { blocksOf } from "./mocks/mock-model-request.ts";
import { countStaleThinking } from "./mocks/mock-model-rules.ts";
import { connect } from "./socket.ts";

/** One model for each wire format. This Claude signs its thinking over all that came before. */
export const FORMATS = {
  Messages: "anthropic/claude-opus-5-5",
  Responses: MODELS.responses,
  "Chat Completions": MODELS.chat,
  Ollama: "ollama/mock",
};

/** These are 26 hours apart, so their dates always differ. */
export const ZONES = ["Etc/GMT+12", "Etc/GMT-14"];

const withoutMarks = (key, value) =>
  /^(cache_control|prompt_cache_breakpoint)$/.test(key) ? undefined : value;

/** A request's body in the order in which its provider reads it. Ollama's templates begin with the system prompt. */
export function promptOf({ format, body }) {
  const { tools = [], messages } = body;
  const parts = {
    anthropic: () => [
      ...tools,
      ...blocksOf(body.system),
      ...messages.flatMap(({ role, content }) => content.map((block) => [role, block])),
    ],
    responses: () => [...tools, body.instructions ?? "", ...body.input],
    chat: () => [...tools, ...messages],
    ollama: () => [messages[0], ...tools, ...messages.slice(1)],
  }[format]();
  return parts.map((part) => `${JSON.stringify(part, withoutMarks)}\n`).join("");
}

function sharedBytes(a, b) {
  let count = 0;
  while (count < a.length && a[count] === b[count]) count++;
  return count;
}

export const isSummary = ({ system }) => system.startsWith("Summarise");

/** Compares each request with the one before it, unless a compaction lies between them. */
export function measureReuse(requests) {
  const reuse = { compared: 0, extending: 0, bytes: 0, reusable: 0, staleThinking: 0 };
  let before = null;
  for (const request of requests) {
    const prompt = isSummary(request) ? null : Buffer.from(promptOf(request));
    if (prompt && before) {
      const shared = sharedBytes(before, prompt);
      reuse.compared++;
      if (shared === before.length) reuse.extending++;
      reuse.bytes += prompt.length;
      reuse.reusable += shared;
    }
    before = prompt;
  }
  // Thinking that a compaction keeps is bound to what the compaction replaced.
  const end = requests.findIndex(isSummary);
  const last = requests.at(end < 0 ? -1 : end - 1);
  if (last.format === "anthropic") reuse.staleThinking = countStaleThinking(last.body);
  return reuse;
}

/** Too many tools to list. */
export const CATALOGUE = Object.fromEntries(
  Array.from({ length: 81 }, (_, n) => [
    `tools/t${n}.ts`,
    `export default {
      description: "Looks up topic${n}x",
      input: { type: "object", properties: { id: { type: "integer" } }, required: ["id"] },
      run: ({ id }) => "t${n} got " + JSON.stringify(id),
    };`,
  ]),
);

/** What the model does in a turn, by the turn's number. It calls a found tool by name if it is offered so. */
function callsFor(turn, tools) {
  const name = `t${turn % 81}`;
  if (turn % 5 === 1) return [{ tool: "remember", args: { content: `Fact number ${turn}.` } }];
  if (turn % 5 === 4) return [{ tool: "recall", args: { query: "fact" } }];
  if (turn % 5 !== 2) return [];
  const direct = { tool: name, args: { id: turn } };
  const wrapped = { tool: "call_found_tool", args: { name, input: JSON.stringify(direct.args) } };
  return [
    { tool: "search_catalogue", args: { query: `topic${turn % 81}x` } },
    tools.some((tool) => tool.name === name) ? direct : wrapped,
  ];
}

/**
 * One session through `ab serve`, with memories and searches. The server restarts after a third of the turns,
 * and on a new day after two thirds. Gives the model's requests.
 */
export async function playSession({ model, turns, contextWindow, binary }) {
  let turn = 0;
  let step = 0;
  const mock = startMockModel((request) => {
    if (isSummary(request)) return "The summary so far.";
    const call = callsFor(turn, request.tools)[step++];
    const reasoning = `Thinking about turn ${turn}.`;
    return call
      ? { reasoning, calls: [call] }
      : { reasoning, text: `Answer ${turn}. ${"More. ".repeat(100)}` };
  });
  const bundle = makeBundle({
    "AGENTS.md": "Look things up, and answer briefly.\n".repeat(50),
    "USER.md": "## Preferences\n\nShort answers.\n",
    "policies/approval.json": { policy: "trusted" },
    ...CATALOGUE,
  });
  const args = ["serve", "--bundle", bundle, "--model", model, "--context-window", `${contextWindow}`];
  const HOME = scratch();
  let sessionId = null;
  try {
    for (const [index, TZ] of [ZONES[0], ...ZONES].entries()) {
      const server = await startAb(args, { binary, env: { ...mock.env, HOME, TZ } });
      const client = await connect(server);
      if (sessionId) await client.request("session-resume", { sessionId });
      sessionId ??= await client.create();
      for (; turn < (turns * (index + 1)) / 3; turn++) {
        step = 0;
        const end = await client.say(sessionId, `Question ${turn}`);
        if (end.type !== "assistant.final") throw new Error(`Turn ${turn} failed: ${JSON.stringify(end)}`);
      }
      await server.stop();
    }
    return { requests: mock.requests, refusals: mock.refusals };
  } finally {
    await mock.stop();
  }
}
