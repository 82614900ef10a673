// Runs each snippet of docs/reference/clients.md as it is written, the real Claude Code and Codex among them.
import { afterAll, expect, test } from "bun:test";
import { readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { AB, ROOT, scratch, spawnAb } from "../support/ab.ts";
import { hostEnv } from "../support/hosts.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";
import { describePython, PYTHON } from "../support/python.ts";
import { deployment } from "../support/socket.ts";

const ANSWER = "Greetings from the bundle.";

const sections = readFileSync(join(ROOT, "docs/reference/clients.md"), "utf8").split(/^#+ /m);
const SNIPPETS = Object.fromEntries(
  sections.flatMap((section) => {
    const code = /^```\w+\n(.*?)^```/ms.exec(section)?.[1];
    return code ? [[section.split("\n")[0], code]] : [];
  }),
);

const setup = deployment(ANSWER, { files: { "chainless-agent.toml": 'id = "my-agent"\n' } });
const server = await setup.start();

/** The hosts' own model, which calls the served agent and repeats what it gets. */
const hostModel = startMockModel(({ format, last }) => {
  if (last.role === "tool") return last.text;
  const name =
    format === "anthropic" ? { tool: "mcp__my-agent__chat" } : { namespace: "mcp__my_agent", tool: "chat" };
  return { calls: [{ ...name, args: { message: "Hello" } }] };
});
afterAll(() => Promise.all([server.stop(), setup.model.stop(), hostModel.stop()]));

/** After the page's first snippet, which sets the variables. */
async function runInShell(script, files) {
  const cwd = scratch(files);
  symlinkSync(AB, join(cwd, "ab"));
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  const env = { ...hostEnv(hostModel, cwd), AB_HOME: join(setup.env.HOME, ".ab") };
  env.PATH = cwd + delimiter + env.PATH;
  const variables = SNIPPETS.Clients.replace("http://127.0.0.1:18800", server.url);
  const child = spawnAb(["-ec", variables + script], { binary: "bash", cwd, env });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  expect(code, stderr).toBe(0);
  return stdout;
}

const node = (code) => runInShell("node example.mjs", { "example.mjs": code });

const RUNNERS = {
  curl: runInShell,
  "The `openai` package": node,
  "Open WebUI": (variables) =>
    runInShell(`${variables}curl -sS "$OPENAI_API_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" \\
      -H "X-OpenWebUI-User-Id: 7" -d '{"model": "my-agent", "messages": [{"role": "user", "content": "Hello"}]}'`),
  "Claude Code": runInShell,
  Codex: runInShell,
  "The `@modelcontextprotocol/client` package": node,
  "The `@a2a-js/sdk` package": node,
  "The `@ag-ui/client` package": node,
  async Zed(settings) {
    const keys = Object.entries(setup.model.env).map((pair) => pair.join("="));
    const cwd = scratch({ "keys.env": keys.join("\n") });
    const paths = { "/path/to/my-agent": setup.bundle, "/path/to/keys.env": join(cwd, "keys.env") };
    const args = JSON.parse(settings).agent_servers["My agent"].args.map((word) => paths[word] ?? word);
    await using child = spawnAb([...args, "--model", MODELS.anthropic], { stdin: "pipe" });
    const input = new WritableStream({ write: (line) => void child.stdin.write(line) });
    const { agent } = client().connect(ndJsonStream(input, child.stdout));
    await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION });
    const session = await agent.buildSession(cwd).start();
    return (await Promise.all([session.prompt("Hello"), session.readText()]))[1];
  },
};

const TITLES = Object.groupBy(Object.keys(SNIPPETS).slice(1), (title) =>
  title.endsWith("for Python") ? "python" : "other",
);

describePython("the page on clients, in Python", () => {
  test.each(TITLES.python)("the snippet for %s gets the agent's answer", async (title) => {
    expect(await runInShell(`"${PYTHON}" example.py`, { "example.py": SNIPPETS[title] })).toContain(ANSWER);
  });
});

describeWith("curl", "the page on clients", () => {
  test.each(TITLES.other)("the snippet for %s gets the agent's answer", async (title) => {
    expect(await RUNNERS[title](SNIPPETS[title])).toContain(ANSWER);
  });
});
