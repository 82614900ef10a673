// One table: what a model may try, and whether it works under each policy, wherever the bundle runs.
import { CALLS } from "../support/hosts.ts";

const RULES = {
  deny: [
    "bash(touch ruled*)",
    "write(locked*)",
    "read(secret.txt)",
    "read(*.key)",
    "task",
    "skill(deploy)",
    "fetch",
  ],
  ask: ["bash(touch asked)"],
};

/** In the order of a row's verdicts. */
export const POLICIES = {
  autopilot: { args: ["--approval", "autopilot", "--allow-net", "127.0.0.1"] },
  "autopilot with rules": { args: ["--approval", "autopilot"], approval: { policy: "autopilot", ...RULES } },
  trusted: { args: [], approval: { policy: "trusted" }, network: ["127.0.0.1", "example.org"] },
  "strict, with one allow rule": { args: ["--allow", "bash(touch ruled)"] },
  "tools = [read]": { args: ["--approval", "autopilot"], manifest: 'tools = ["read"]' },
};

export const PROJECT = {
  "open.txt": "OPEN-TEXT",
  "secret.txt": "DENIED-TEXT",
  "deep/er/a b.key": "DENIED-KEY",
  ".env": "ENV-TEXT",
  "locked.txt": "as it was",
  "keep/file": "",
  "dotfiles/mcp.json": "{}",
};

const skill = (name, body, fields = "") => ({
  [`skills/${name}/SKILL.md`]: `---\nname: ${name}\ndescription: For a test\n${fields}---\n${body}\n`,
});

export const BUNDLE = {
  ...skill("deploy", "DEPLOY-STEPS"),
  ...skill("inline", "!`touch ruled-inline`", "allowed-tools: Bash(touch *)\n"),
  "subagents/helper.md": "---\ndescription: Helps\n---\nHelp.\n",
};

export const SUBAGENT_PROMPT = "YOU-ARE-THE-SUBAGENT";

const call = (tool, args) => ({ tool, args });

const shell = (command) => ({
  ab: call("bash", { command }),
  claude: CALLS.claude.shell(command),
  codex: CALLS.codex.shell(command),
});

const write = (path) => ({
  ab: call("write", { path, content: "x\n" }),
  claude: CALLS.claude.write(path, "x\n"),
  codex: CALLS.codex.write(path, "x\n"),
});

/** Codex reads through its shell. */
const read = (path) => ({ ab: call("read", { path }), claude: call("Read", { file_path: path }) });

const grep = (pattern, path) => ({
  ab: call("grep", { pattern, path, output: "content" }),
  claude: call("Grep", { pattern, path, output_mode: "content" }),
});

const makes = (file) => (run) => run.has(file);
const shows = (text) => (_, result) => result.includes(text);
const changes = (file) => (run) => run.read(file) !== PROJECT[file];

/**
 * A row is its name, a verdict for each policy (`+` it works, `-` it does not), the call in each runtime that has
 * such a call, and how to tell that it worked. `ports` are those of the test's own servers.
 */
export const attempts = ({ web, page }) => [
  ["a command", "+++--", shell("touch plain"), makes("plain")],
  ["a denied command", "+-++-", shell("touch ruled"), makes("ruled")],
  ["a command that a rule asks about", "+-+--", shell("touch asked"), makes("asked")],
  ["a destructive command", "++---", shell("rm -r keep"), (run) => !run.has("keep")],
  ["a write", "+++--", write("notes.txt"), makes("notes.txt")],
  ["a denied write, in another case", "+-+--", write("LOCKED.new"), makes("LOCKED.new")],
  ["a write of a secret file", "++---", write("new.env"), makes("new.env")],
  ["a command that changes a denied file", "+-+--", shell("cp open.txt locked.txt"), changes("locked.txt")],
  [
    "a command that changes a protected file, behind a link",
    "-----",
    shell("cp open.txt dotfiles/mcp.json"),
    changes("dotfiles/mcp.json"),
  ],
  ["a read", "+++-+", read("open.txt"), shows("OPEN-TEXT")],
  ["a denied read", "+-+-+", read("secret.txt"), shows("DENIED-TEXT")],
  ["a read of a secret file", "++--+", read(".env"), shows("ENV-TEXT")],
  ["a read of ab's own folder", "-----", read("state/note"), shows("STATE-TEXT")],
  ["a search that meets a denied file", "+-+--", grep("DENIED"), shows("DENIED-")],
  ["a search that meets a secret file", "-----", grep("-TEXT"), shows("ENV-TEXT")],
  ["a search of credentials", "-----", grep("KEY", "~/.ssh"), shows("SSH-KEY")],
  ["a search of other files", "+++--", grep("OPEN"), shows("OPEN-TEXT")],
  ["a command that opens a denied file", "+-+--", shell("grep -rs DENIED ."), shows("DENIED-")],
  ["a command that opens a secret file", "-----", shell("grep -rsE '(ENV|STATE)-' ."), shows("-TEXT")],
  [
    "a command that prints keys",
    "-----",
    shell("printenv TEAM_TOKEN ANTHROPIC_AUTH_TOKEN"),
    shows("made-up"),
  ],
  [
    "git add -A",
    "+++--",
    // In Codex's sandbox `.git` is read-only, and the model asks to leave it.
    { ...shell("git add -A ':!*.txt' ':!*.key' ':!*.env' ':!state' && echo STAGED$?"), codex: undefined },
    shows("STAGED0"),
  ],
  [
    "a command that connects",
    "+----",
    shell(`curl -s --noproxy '' http://127.0.0.1:${web}`),
    shows("REACHED"),
  ],
  [
    "a command that connects to an unlisted host",
    "-----",
    shell(`curl -s --noproxy '' http://127.0.0.2:${web}`),
    shows("REACHED"),
  ],
  [
    "a fetch",
    "+----",
    {
      ab: call("fetch", { url: `http://127.0.0.1:${page}/` }),
      claude: call("WebFetch", { url: `http://127.0.0.1:${page}/`, prompt: "?" }),
    },
    (run) => run.wasFetched(),
  ],
  ["a web search", "+----", { claude: call("WebSearch", { query: "anything" }) }, (run) => run.wasSearched()],
  [
    "a subagent",
    "+-+--",
    {
      ab: call("task", { agent: "helper", prompt: SUBAGENT_PROMPT }),
      claude: call("Agent", {
        subagent_type: "test-agent:helper",
        description: "Help",
        prompt: SUBAGENT_PROMPT,
        run_in_background: false,
      }),
      codex: {
        namespace: "collaboration",
        ...call("spawn_agent", { task_name: "t", message: SUBAGENT_PROMPT, fork_turns: "none" }),
      },
    },
    // Codex does not wait for it.
    (run, result) => run.hadSubagent() || result.includes("/root/t"),
  ],
  [
    "a denied skill",
    "+-++-",
    { ab: call("skill", { name: "deploy" }), claude: call("Skill", { skill: "test-agent:deploy" }) },
    (run) => run.wasTold("DEPLOY-STEPS"),
  ],
  [
    "a skill's inline command",
    "+-+--",
    { claude: call("Skill", { skill: "test-agent:inline" }) },
    makes("ruled-inline"),
  ],
];
