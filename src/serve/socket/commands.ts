// What each message of the socket protocol does, once its sender is known.

import type { Agent } from "../../agent/agent.ts";
import { removeCredential } from "../../mcp/logins/remove.ts";
import type { Owner } from "../../sandbox/types.ts";
import { idOf } from "../../sessions/registry.ts";
import { searchSessions } from "../../sessions/search.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { readTurns } from "../../sessions/turn-pages.ts";
import { OPERATOR } from "../../store/types.ts";
import type { Credentials } from "../../system/credentials.ts";
import { type Prompt, textContent } from "../../wire/content.ts";
import { describeError, Failure, isFailure } from "../../wire/failure.ts";
import { triggerOf } from "../../wire/serving/runs.ts";
import type { AgentListing, Body, ClientMessage, ClientType } from "../../wire/serving/socket.ts";
import { traceContextOf } from "../../wire/serving/trace.ts";
import type { Credential } from "../../wire/users.ts";
import type { Bundles } from "../bundles.ts";
import type { Client } from "./client.ts";
import { eventPage, historyPage, SEQUENCE_SPACING } from "./frames.ts";
import { forgetMemory, listMemories, listRuns, listSessions, usageOf } from "./overview.ts";

interface CommandContext {
  client: Client;
  user: string;
  credential?: Credential;
  sessions: Sessions;
  /** Absent where the bundle cannot be changed. */
  bundles?: Bundles;
}

type CommandType = Exclude<ClientType, "auth">;
type Commands = {
  [Type in CommandType]: (message: ClientMessage<Type>, context: CommandContext) => Promise<void>;
};

const MUTED = true;

function listingOf({ bundle }: Agent): AgentListing {
  const { id, name, description } = bundle.manifest;
  return { id: idOf(bundle), name: name ?? id ?? "Agent", description };
}

/** The user's own, for the agents that their token reaches. */
async function credentialsOf({ user, sessions }: CommandContext): ReturnType<Credentials["list"]> {
  const keys = sessions.reach.served.map(({ bundle }) => bundle.key);
  const all = await (await sessions.agents.runtime.pool.credentials()).list({ user });
  return all.filter(({ bundle }) => keys.includes(bundle));
}

function requireOperator(user: string): void {
  if (user !== OPERATOR) throw new Failure("FORBIDDEN", "Only the operator may do this.");
}

const outcome = (success = true): Body => ({ type: "command.response", payload: { success } });

async function bundleCommand(
  { id, type }: ClientMessage & { type: `bundle:${string}` },
  { client, user, bundles }: CommandContext,
  run: (bundles: Bundles) => unknown,
): Promise<void> {
  try {
    requireOperator(user);
    if (!bundles) throw new Error("This server's bundle cannot be changed.");
    client.send({ id, type, ok: true, data: await run(bundles) });
  } catch (error) {
    client.send({ id, type, ok: false, error: describeError(error) });
  }
}

/** The operator may also read, answer, stop and delete a trigger's session, but not write in it. */
async function overseen(sessionId: string, { user, sessions }: CommandContext): Promise<Owner> {
  const session = user === OPERATOR ? await sessions.agents.runtime.store.sessions.get(sessionId) : undefined;
  return { user: session && triggerOf(session.user) ? session.user : user, sessionId };
}

function promptOf({ content, attachments = [] }: ClientMessage<"session-message" | "session-steer">): Prompt {
  return [...textContent(content), ...attachments.map((path) => ({ type: "attachment" as const, path }))];
}

export const COMMANDS: Commands = {
  async ping({ id }, { client }) {
    client.send({ id, type: "pong", serverTime: Date.now() });
  },

  async "session-create"(message, { client, user, sessions }) {
    const record = await sessions.only(message.agent).create(user);
    const payload = { sessionId: record.id, sessionType: "agent" as const, record };
    client.begin(record.id);
    await client.reply(message.id, { user, sessionId: record.id }, { type: "session.started", payload });
  },

  async "session-message"(message, { client, user, credential, sessions }) {
    const owner = { user, sessionId: message.sessionId };
    await client.follow(owner);
    await sessions.send(owner, promptOf(message), {
      requestId: message.id,
      attended: true,
      protocol: "socket",
      credential,
      options: { audience: "private" },
      trace: traceContextOf(message),
    });
  },

  async "session-steer"(message, context) {
    const { client, user, sessions } = context;
    const owner = { user, sessionId: message.sessionId };
    await client.follow(owner);
    const steerId = await sessions.steer(owner, promptOf(message));
    if (steerId) {
      return client.reply(message.id, owner, {
        type: "command.response",
        payload: { success: true, steerId },
      });
    }
    try {
      await COMMANDS["session-message"]({ ...message, type: "session-message" }, context);
    } catch (error) {
      if (!isFailure(error, "BUSY")) throw error;
      // Another turn has begun meanwhile.
      await COMMANDS["session-steer"](message, context);
    }
  },

  async "session-answer"({ id, sessionId, requestId, answer, binding }, context) {
    const { client, sessions } = context;
    const owner = await overseen(sessionId, context);
    await client.follow(owner);
    const reply = { questionId: requestId, answer, binding: typeof binding === "string" ? binding : "" };
    const success = await sessions.answer(owner, {
      ...reply,
      by: owner.user === context.user ? undefined : context.user,
    });
    await client.reply(id, owner, outcome(success));
  },

  async "session-interrupt"({ id, sessionId }, context) {
    const { client, sessions } = context;
    const owner = await overseen(sessionId, context);
    await client.follow(owner, MUTED);
    const payload = { interrupted: true, wasProcessing: await sessions.interrupt(owner) };
    await client.reply(id, owner, { type: "session.interrupted", payload });
  },

  "session-resume": async ({ id, sessionId, after, history }, context) =>
    context.client.resume(id, await overseen(sessionId, context), after, history),

  async "session-history"({ id, sessionId, before, limit, events }, context) {
    const { client, sessions } = context;
    const owner = await overseen(sessionId, context);
    await client.follow(owner, MUTED);
    const request = { before: before && Math.ceil(before / SEQUENCE_SPACING), limit, isSpoken: true };
    if (events) {
      await sessions.get(owner);
      const page = await readTurns(sessions.agents.runtime.store.sessions, sessionId, request);
      return client.reply(id, owner, {
        type: "session.events",
        payload: eventPage(context.user, sessionId, page),
      });
    }
    const payload = historyPage(sessionId, await sessions.history(owner, request));
    await client.reply(id, owner, { type: "session.history", payload });
  },

  async "session-rewind"({ id, sessionId, before }, { client, user, sessions }) {
    await client.follow({ user, sessionId });
    await sessions.rewind({ user, sessionId }, before / SEQUENCE_SPACING, id);
  },

  async "session-list"({ id }, { client, user, sessions }) {
    const agent = listingOf(sessions.agent());
    const { served } = sessions.reach;
    const records = await listSessions(sessions, user);
    const hasTriggers =
      (user === OPERATOR && served.some(({ bundle }) => bundle.triggers.length > 0)) || undefined;
    const payload = { user, sessions: records, agent, agents: served.map(listingOf), hasTriggers };
    await client.reply(id, undefined, { type: "session.list", payload });
  },

  async "run-list"({ id, agent, trigger, limit = 100 }, { client, user, sessions }) {
    requireOperator(user);
    const runs = await listRuns(agent === undefined ? sessions : sessions.only(agent), limit, trigger);
    await client.reply(id, undefined, { type: "run.list", payload: { runs } });
  },

  async "session-search"({ id, query }, { client, user, sessions }) {
    const { store } = sessions.agents.runtime;
    const matches = await searchSessions(store.sessions, await sessions.list(user), query.trim());
    await client.reply(id, undefined, { type: "session.matches", payload: { matches } });
  },

  async "memory-list"({ id }, { client, user, sessions }) {
    const memories = await listMemories(sessions, user);
    await client.reply(id, undefined, { type: "memory.list", payload: { memories } });
  },

  async "memory-forget"({ id, memoryId }, { client, user, sessions }) {
    const success = await forgetMemory(sessions, user, memoryId);
    await client.reply(id, undefined, outcome(success));
  },

  async usage({ id, days }, { client, user, sessions }) {
    await client.reply(id, undefined, { type: "usage", payload: await usageOf(sessions, user, days) });
  },

  async "session-close"({ id, sessionId }, { client, user, sessions }) {
    const owner = { user, sessionId };
    await client.follow(owner, MUTED);
    await sessions.end(owner);
    await client.reply(id, owner, outcome());
    client.unfollow(sessionId);
  },

  async "session-rename"({ id, sessionId, title }, { client, user, sessions }) {
    const owner = { user, sessionId };
    await client.follow(owner, MUTED);
    await sessions.rename(owner, title);
    await client.reply(id, owner, outcome());
  },

  async "session-delete"({ id, sessionId }, context) {
    const { client, sessions } = context;
    const owner = await overseen(sessionId, context);
    await client.follow(owner, MUTED);
    await sessions.delete(owner);
    await client.reply(id, owner, outcome());
  },

  async "credential-list"({ id }, context) {
    const credentials = (await credentialsOf(context)).map(({ user: _, address: __, ...shown }) => shown);
    await context.client.reply(id, undefined, { type: "credential.list", payload: { credentials } });
  },

  async "credential-remove"({ id, credentialId }, context) {
    const found = (await credentialsOf(context)).find((credential) => credential.id === credentialId);
    const credentials = await context.sessions.agents.runtime.pool.credentials();
    const success = found !== undefined && (await removeCredential(credentials, found, "user")) !== undefined;
    await context.client.reply(id, undefined, outcome(success));
  },

  "bundle:load": (message, context) =>
    bundleCommand(message, context, (bundles) => {
      if (!message.bundlePath) throw new Error('Name the bundle in "bundlePath".');
      return bundles.load(message.bundlePath, message.sessionId);
    }),
  "bundle:info": (message, context) =>
    bundleCommand(message, context, (bundles) => bundles.info(message.sessionId)),
  "bundle:unload": (message, context) => bundleCommand(message, context, (bundles) => bundles.unload()),
};
