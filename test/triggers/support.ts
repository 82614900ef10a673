import { runAb, until } from "../support/ab.ts";
import { connect } from "../support/socket.ts";

export const SECRET = "whsec_bWFkZS11cCBzZWNyZXQgZm9yIHRlc3Rz";

export const webhook = (verify, more = "") =>
  `---\nverify: ${verify}\nsecret: \${HOOK_SECRET}\n${more}\n---\nHandle this.`;

export const schedule = (cron, more = "", prompt = "Report.") =>
  `---\ncron: "${cron}"\ntimezone: UTC\n${more}\n---\n${prompt}`;

/** A tool that leaves a line in the project for each call. */
export const NOTE_TOOL = `import { appendFileSync } from "node:fs";
  export default { description: "Notes that it ran", input: { type: "object" },
    async run({ line, hang }, { workspace }) {
      appendFileSync(workspace + "/notes", line + "\\n");
      if (hang) await new Promise(() => {});
      return "ok";
    } };`;

export async function post({ url }, path, body, headers = { authorization: `Bearer ${SECRET}` }) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const response = await fetch(`${url}${path}`, { method: "POST", body: text, headers });
  return { code: response.status, ...(await response.json()) };
}

/** The payload of the last prompt that has one. */
export const payloadOf = ({ messages }) =>
  JSON.parse(
    [
      ...messages
        .map(({ text }) => text)
        .join("\n")
        .matchAll(/<payload[^>]*>\n([^<]*)\n<\/payload>/g),
    ].at(-1)[1],
  );

/** Takes what `deliver` posts. */
export function startInbox(statusOf = () => 200) {
  const posts = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      posts.push({ ...(await request.json()), key: request.headers.get("idempotency-key") });
      return new Response("", { status: statusOf(posts.at(-1)) });
    },
  });
  const find = (run, type) => until(() => posts.find((each) => each.run.id === run && each.type === type));
  return { posts, find, url: `${server.url}secret-path`, stop: () => server.stop(true) };
}

export async function operatorOf(server) {
  const client = await connect(server);
  const runs = async (fields = {}) =>
    (await client.request("run-list", { limit: 1000, ...fields })).payload.runs;
  const reaches = (id, isWanted) =>
    until(async () => (await runs()).find((run) => run.id === id && isWanted(run)));
  return Object.assign(client, {
    runs,
    ended: (id) => reaches(id, ({ endedAt }) => endedAt),
    waiting: (id) => reaches(id, ({ status }) => status === "waiting"),
  });
}

export const printed = async ({ env, bundle }, ...args) =>
  JSON.parse((await runAb([...args, "--json"], { env, cwd: bundle })).stdout);
