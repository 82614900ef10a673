// One server for the chat page's tests, whose model does what the prompt's first word says.
import { makeBundle, tokenFor } from "../../support/ab.ts";
import { FOREVER } from "../../support/mocks/mock-model.ts";
import { connect, deployment } from "../../support/socket.ts";

const call = (tool, args) => ({ calls: [{ tool, args }] });
const send = (path, content) => [call("write", { path, content }), call("send_file", { path })];
const lines = (word) => Array.from({ length: 150 }, (_, n) => `${word} ${n}\n`).join("");

export const PAGE = "<script>document.title = 'taken'</script><h1>Report</h1>";
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><script>alert(1)</script></svg>`;

/** The steps of a turn. The last one repeats. */
const SCRIPTS = {
  twice: [{ calls: [1, 2].map((n) => ({ tool: "note", args: { n } })) }, "Both are settled."],
  rewrite: [call("write", { path: "long.txt", content: lines("line") }), "Written."],
  ask: [call("ask", { question: "Which colour?" }), "Noted."],
  hang: [{ text: "So far", hold: FOREVER }],
  refuse: [{ text: "Up to here", stop: "refusal" }],
  broken: [{ status: 401, error: "<html>invalid x-api-key sk-ant-1234</html>" }],
  report: [...send("report.html", PAGE), ...send("chart.svg", SVG), "Here they are."],
  plan: [
    call("todo", { list: "- [ ] Read\n- [ ] Write" }),
    call("task", { agent: "scout", prompt: "scout" }),
    call("todo", { list: "- [x] Read\n- [ ] Write" }),
    "Halfway.",
  ],
  scout: [call("glob", { pattern: "*.scouted" }), "Nothing there."],
  remember: [call("remember", { content: "Takes tea without milk" }), "I will."],
  look: [call("glob", { pattern: "*" }), "Looked."],
};

const FILES = {
  "tools/note.ts": 'export default { description: "Notes", input: { type: "object" }, run: () => "noted" };',
  "subagents/scout.md": "---\ndescription: Looks around\n---\nYou look around.",
  "policies/approval.json": {
    policy: "strict",
    allow: ["glob", "task", "remember", "send_file", "write(report.html)", "write(chart.svg)"],
  },
  "hooks/prompt/submit.ts": `export default ({ prompt }) =>
    prompt.includes("forbidden") ? { outcome: "deny", reason: "Not today" } : { outcome: "continue" };`,
};

/** A test adds its own scripts to `scripts`. */
export async function startWorld({ args = [], files, env } = {}) {
  const scripts = { ...SCRIPTS };
  function reply(request) {
    const { messages } = request;
    const at = messages.findLastIndex(({ role }) => role === "user");
    const { text } = messages[at];
    const steps = scripts[text.split(/\s/)[0]] ?? [`You said: ${text}`];
    const step = steps[messages.slice(at).filter(({ role }) => role === "assistant").length] ?? steps.at(-1);
    return typeof step === "function" ? step(request) : step;
  }
  const poet = makeBundle({
    "chainless-agent.toml": 'id = "poet"\nname = "Poet"\ndescription = "Answers in verse"',
    "AGENTS.md": "You rhyme.",
  });
  const setup = deployment(reply, { env, files: { ...FILES, ...files }, args: ["--bundle", poet, ...args] });
  const server = await setup.start();
  let count = 0;
  return {
    ...setup,
    server,
    scripts,
    /** A user who has no chats yet. `device` connects as them from elsewhere. */
    async newUser() {
      const token = await tokenFor(`user${++count}`, setup.env);
      return {
        token,
        link: `${server.url}/#token=${token}`,
        device: () => connect({ url: server.url, token }),
      };
    },
    stop: () => Promise.all([server.stop("SIGKILL"), setup.model.stop()]),
  };
}
