import { misspeltCommand } from "../../bundle/parts/commands.ts";
import { Checkpoints } from "../../sessions/checkpoints/checkpoints.ts";
import { Registry } from "../../sessions/registry.ts";
import { Sessions } from "../../sessions/sessions.ts";
import { OPERATOR, type Store } from "../../store/types.ts";
import { startTelemetry } from "../../telemetry/telemetry.ts";
import { type Prompt, textContent } from "../../wire/content.ts";
import { Failure } from "../../wire/failure.ts";
import { HOST_NAMES } from "../../wire/hooks.ts";
import { DEFAULT_BUNDLE, requireBundle } from "../bundle.ts";
import { command } from "../command.ts";
import { askConsent, recordConsent } from "../consent.ts";
import { strayArgument, usageError, type Values } from "../flags.ts";
import { isTerminal, log } from "../output.ts";
import { closeRuntime, openRuntime } from "../runtime.ts";
import { RUN_FLAGS } from "../settings/run-flags.ts";
import { operatorEnvironment } from "../settings/settings.ts";
import { stopRequested } from "../signals.ts";
import { requireSession } from "../stored.ts";
import { liftStreamLimit } from "../stream-limit.ts";
import { modelForKey, wantsGeneralAgent, writeGeneralAgent } from "./agent/general.ts";
import { readPrompt } from "./agent/prompt.ts";
import { runOnce } from "./agent/run-once.ts";

const flags = {
  prompt: {
    type: "string",
    alias: "p",
    valueHint: "text",
    description: "Run one turn, with piped input appended",
  },
  attach: { type: "list", valueHint: "file", description: "A file that comes with the prompt" },
  "output-format": {
    type: "string",
    options: ["text", "json", "stream-json"],
    default: "text",
    description: "What one turn prints",
  },
  continue: { type: "boolean", alias: "c", description: "Go on with this folder's latest session" },
  resume: { type: "string", valueHint: "id", description: "Go on with this session" },
  host: {
    type: "string",
    options: HOST_NAMES,
    description: "Run the bundle in Claude Code or Codex",
  },
  "host-args": { type: "rest", description: "With --host: arguments for it, after --" },
  acp: { type: "boolean", description: "Serve an editor, with the Agent Client Protocol on stdio" },
  "project-instructions": {
    type: "boolean",
    description: "Without a terminal too, give the model the project's AGENTS.md or CLAUDE.md",
  },
  ...RUN_FLAGS,
  bundle: {
    type: "string",
    valueHint: "path",
    description: `${RUN_FLAGS.bundle.description} (this folder; if it is no bundle, the chat opens a general agent)`,
  },
} as const;

const NOT_FOR_EDITORS = ["prompt", "continue", "resume", "project", "host"] as const;

type AgentValues = Values<typeof flags>;

export default command({
  name: "agent",
  description: "Chat with a bundle in the terminal, or run one prompt",
  flags,
  async run(given) {
    const values = { ...given, bundle: given.bundle ?? DEFAULT_BUNDLE };
    const [stray] = values["host-args"];
    if (stray && !values.host) throw strayArgument(flags, stray);
    if (values.continue && values.resume) throw usageError("--continue and --resume cannot be used together");
    const clash = values.acp && NOT_FOR_EDITORS.find((name) => values[name]);
    if (clash) throw usageError(`--${clash} cannot be used with --acp`);
    const isChat =
      values.prompt === undefined && isTerminal(0) && isTerminal(1) && process.env.TERM !== "dumb";
    if (values.attach.length > 0 && (isChat || values.acp || values.host)) {
      throw usageError(
        "--attach is for one prompt, given with -p or through a pipe",
        "In the chat, name a file as @path.",
      );
    }
    const isGeneral =
      isChat &&
      !values.acp &&
      !values.host &&
      given.bundle === undefined &&
      DEFAULT_BUNDLE === "." &&
      wantsGeneralAgent(".");
    if (isGeneral) {
      const env = operatorEnvironment(values["env-file"]);
      values.model ||= modelForKey(env);
      values.bundle = writeGeneralAgent(env);
    }
    const { resolved } = await requireBundle(values.bundle, { mode: values.mode });
    // Each remote server holds a stream open, and the model needs one too.
    if (resolved.mcpServers.length > 100) liftStreamLimit();
    // Recorded, so that a bundle which takes its id is asked about.
    if (isGeneral) recordConsent(resolved);
    else await askConsent(resolved, { trust: values.trust, stored: values });
    if (values.host) {
      process.exitCode = await (await import("./agent/host.ts")).runInHost(values.host, resolved, values);
      return;
    }

    // A pull request must not instruct its reviewer, and some CI services give a job a terminal.
    const isAttended = isTerminal(0) && isTerminal(2) && !process.env.CI;
    const projectInstructions = values["project-instructions"] || isChat || isAttended;
    const runtime = await openRuntime({ ...values, project: values.project ?? "." }, log, {
      projectInstructions,
    });
    await using telemetry = await startTelemetry(runtime, log);
    const agents = new Registry({ ...runtime, observers: telemetry?.observers });
    const agent = agents.activate(agents.load(resolved));
    const checkpoints = values.acp ? undefined : new Checkpoints(runtime);
    const sessions = new Sessions(agents, { checkpoints });
    try {
      agent.model();
      for (const notice of agent.policy.notices) log("warn", notice);
      if (values.acp) {
        const { serveAcp } = await import("../../serve/acp/front-end.ts");
        return await serveAcp(sessions, { stopped: stopRequested() });
      }
      const earlier = await earlierSession(sessions, runtime.store, values);
      if (isChat) {
        const { Chat } = await import("../chat/chat.ts");
        process.exitCode = await new Chat(agent, runtime, sessions).run(earlier);
        return;
      }

      const starting = agent.problems();
      const [prompt, problems] = await Promise.all([readPrompt(values.prompt), starting]);
      if (problems.length > 0) throw new Failure("NOT_READY", problems.join("\n"));
      const misspelt = misspeltCommand(resolved, prompt);
      if (misspelt) log("warn", misspelt);
      const content: Prompt = textContent(prompt);
      if (values.attach.length > 0) {
        const { attachmentsFrom } = await import("./agent/attach.ts");
        content.push(...attachmentsFrom(values.attach, agent, earlier));
      }
      const sessionId = earlier ?? (await sessions.create(OPERATOR, { durable: false })).id;
      process.exitCode = await runOnce(sessions, { user: OPERATOR, sessionId }, content, values);
    } finally {
      await agents.close();
      await checkpoints?.close();
      await closeRuntime(runtime);
    }
  },
});

async function earlierSession(
  sessions: Sessions,
  store: Store,
  values: AgentValues,
): Promise<string | undefined> {
  const tenant = { user: OPERATOR, bundle: sessions.agent().bundle.key };
  if (values.resume) return (await requireSession(store, values.resume, tenant)).id;
  if (!values.continue) return undefined;
  const { project } = sessions.agent();
  const [latest] = await sessions.list(OPERATOR, project);
  if (latest) return latest.id;
  const elsewhere = (await sessions.list(OPERATOR)).find(({ sequence }) => sequence > 0);
  throw new Failure("SESSION_NOT_FOUND", `this bundle has no session to continue in ${project}`, {
    hint: elsewhere && `To go on here with its latest session of all, use --resume ${elsewhere.id}`,
  });
}
