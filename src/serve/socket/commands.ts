// What each message of the socket protocol does, once its sender is known.
import type { Sessions } from "../../sessions/sessions.ts";
import { OPERATOR, type StoredSession } from "../../store/types.ts";
import { textContent } from "../../wire/content.ts";
import type { SessionRecord } from "../../wire/events.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import type { ClientMessage, ClientType } from "../../wire/socket.ts";
import type { Bundles } from "../bundles.ts";
import type { Client } from "./client.ts";
import { SEQUENCE_SPACING, spokenHistory } from "./frames.ts";

export interface CommandContext {
  client: Client;
  user: string;
  sessions: Sessions;
  /** Absent where the bundle cannot be changed. */
  bundles?: Bundles;
}

export type CommandType = Exclude<ClientType, "auth">;
type Commands = {
  [Type in CommandType]: (message: ClientMessage<Type>, context: CommandContext) => Promise<void>;
};

/** A client that could set these could spend the operator's key, or read the operator's files. */
const OPERATOR_FIELDS = ["apiKey", "baseUrl", "provider", "projectRoot"];

function recordOf({ id, bundle, user, title, createdAt, updatedAt }: StoredSession): SessionRecord {
  return { id, bundle, user, title, createdAt, updatedAt };
}

async function ensureFollowing(sessionId: string, { client, user, sessions }: CommandContext): Promise<void> {
  if (client.isFollowing(sessionId)) return;
  await client.follow(sessionId, (listener) => sessions.follow({ user, sessionId }, listener));
}

async function bundleCommand(
  { id, type }: ClientMessage & { type: `bundle:${string}` },
  { client, user, bundles }: CommandContext,
  run: (bundles: Bundles) => unknown,
): Promise<void> {
  try {
    if (user !== OPERATOR) throw new Error("Only the operator may do this.");
    if (!bundles) throw new Error("This server's bundle cannot be changed.");
    client.send({ id, type, ok: true, data: await run(bundles) });
  } catch (error) {
    client.send({ id, type, ok: false, error: describeError(error) });
  }
}

export const COMMANDS: Commands = {
  async ping({ id }, { client }) {
    client.send({ id, type: "pong", serverTime: Date.now() });
  },

  async "session-create"(message, { client, user, sessions }) {
    const refused = OPERATOR_FIELDS.filter((field) => Reflect.get(message, field) != null);
    if (refused.length > 0) {
      throw new Failure("FORBIDDEN_FIELD", `Only the server's operator sets ${refused.join(", ")}.`);
    }
    const record = await sessions.create(user);
    const payload = { sessionId: record.id, sessionType: "agent" as const, record };
    client.seek(record.id, 0);
    client.reply(message.id, record.id, { type: "session.started", payload });
  },

  async "session-message"({ id, sessionId, content }, context) {
    const { user, sessions } = context;
    await ensureFollowing(sessionId, context);
    await sessions.send({ user, sessionId }, textContent(content), { requestId: String(id), attended: true });
  },

  async "session-answer"({ id, sessionId, requestId, answer, binding }, context) {
    const { client, user, sessions } = context;
    await ensureFollowing(sessionId, context);
    const reply = { questionId: requestId, answer, binding: typeof binding === "string" ? binding : "" };
    const success = await sessions.answer({ user, sessionId }, reply);
    client.reply(id, sessionId, { type: "command.response", payload: { success } });
  },

  async "session-interrupt"({ id, sessionId }, { client, user, sessions }) {
    const wasProcessing = await sessions.interrupt({ user, sessionId });
    client.reply(id, sessionId, {
      type: "session.interrupted",
      payload: { interrupted: true, wasProcessing },
    });
  },

  async "session-resume"({ id, sessionId, after: seen }, { client, user, sessions }) {
    const from = seen === undefined ? undefined : Math.floor(seen / SEQUENCE_SPACING);
    await client.follow(sessionId, (listener) =>
      sessions.resume({ user, sessionId }, from, listener, ({ record, history, running, partial, after }) => {
        const payload = { history: spokenHistory(history), record: recordOf(record), running, partial };
        client.seek(sessionId, after === from && seen ? seen : after * SEQUENCE_SPACING);
        client.reply(id, sessionId, { type: "session.resumed", payload });
      }),
    );
  },

  async "session-list"({ id }, { client, user, sessions }) {
    const { manifest } = sessions.agent().bundle;
    const agent = { name: manifest.name ?? manifest.id ?? "Agent", description: manifest.description };
    const payload = { sessions: (await sessions.list(user)).map(recordOf), agent };
    client.reply(id, null, { type: "session.list", payload });
  },

  async "session-close"({ id, sessionId }, { client, user, sessions }) {
    await sessions.end({ user, sessionId });
    client.reply(id, sessionId, { type: "command.response", payload: { success: true } });
    client.unfollow(sessionId);
  },

  "bundle:load": (message, context) =>
    bundleCommand(message, context, (bundles) => {
      if (!message.bundlePath) throw new Error('Name the bundle in "bundlePath".');
      return bundles.load(message.bundlePath, message.sessionId);
    }),
  "bundle:info": (message, context) => bundleCommand(message, context, (bundles) => bundles.info()),
  "bundle:unload": (message, context) => bundleCommand(message, context, (bundles) => bundles.unload()),
};
