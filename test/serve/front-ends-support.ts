// One scenario for every front end. The prompt tells the mock model what to do.
import { runAb } from "../support/ab.ts";
import { FOREVER } from "../support/mocks/mock-model.ts";
import { deployment } from "../support/socket.ts";

export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

export const FILES = {
  "chainless-agent.toml": 'id = "test-agent"\nname = "Tester"\ndescription = "Tests things."\n',
  "USER.md": "## Team\n\nWe ship on Fridays.\n",
  "policies/approval.json": {
    policy: "strict",
    allow: ["read", "edit", "glob", "send_file", "remember", "mcp__all__echo"],
  },
  "skills/review/SKILL.md":
    "---\nname: review\ndescription: Reviews a change.\n---\nReview $ARGUMENTS closely.\n",
};

export const call = (tool, args) => `call ${JSON.stringify([{ tool, args }])}`;
export const send = (path) => call("send_file", { path });
export const BYTES = Buffer.from([0, 255, 1, 254, 13, 10]);
export const WRITE = call("write", { path: "note.txt", content: "hello" });
export const WRITE_TWICE = `call ${JSON.stringify(["a", "b"].map((path) => ({ tool: "write", args: { path, content: "x" } })))}`;
export const SKILL = call("skill", { name: "review" });

export function reply({ last, messages }) {
  if (last.role === "tool") return `Result: ${last.text}`;
  // A prompt that was cancelled before its first token is joined to the next.
  const order = last.text.split("\n").at(-1);
  if (order.startsWith("call ")) return { text: "Let me see.", calls: JSON.parse(order.slice(5)) };
  if (order.startsWith("hang")) return { text: "Working on it", hold: FOREVER };
  if (order === "fail") return { status: 400, error: "the provider is unwell" };
  if (order === "ponder") return { reasoning: "Two and two.", text: "Four." };
  if (order === "ramble") return { text: "On and on", stop: "length" };
  if (order === "refuse") return { text: "No", stop: "refusal" };
  if (order === "be silent" || order.startsWith("Your reply was empty")) return { text: "" };
  if (order.startsWith("say ")) return order.slice(4);
  return `You said: ${last.text} (${messages.length} messages)`;
}

/** A served bundle with two users. `start` adds a replica. */
export async function team({ files, args = [] } = {}) {
  const setup = deployment(reply, { files: { ...FILES, ...files }, args });
  const tokens = (...words) => runAb(["token", ...words, ...args], { env: setup.env });
  async function createToken(user, ...flags) {
    const { stdout } = await tokens("create", user, ...flags);
    return stdout.trim();
  }
  const servers = [await setup.start()];
  return {
    model: setup.model,
    env: setup.env,
    server: servers[0],
    url: servers[0].url,
    alice: await createToken("alice"),
    bob: await createToken("bob"),
    createToken,
    async revoke(user) {
      const listed = JSON.parse((await tokens("list", "--json")).stdout);
      await tokens("revoke", listed.find((token) => token.user === user).id);
    },
    async start() {
      servers.push(await setup.start());
      return servers.at(-1);
    },
    async [Symbol.asyncDispose]() {
      await Promise.all(servers.map((server) => server.stop("SIGKILL")));
      await setup.model.stop();
    },
  };
}

/** A prompt that the model never finishes answering, and the model's request for it once there is one. */
export function hanging(model) {
  const prompt = `hang ${crypto.randomUUID()}`;
  return { prompt, request: () => model.requests.find(({ last }) => last.text === prompt) };
}

export function post(url, token, body, headers) {
  return fetch(url, {
    method: "POST",
    body: typeof body === "string" ? body : JSON.stringify(body),
    headers: {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...headers,
    },
  });
}
