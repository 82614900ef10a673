// The agent for an editor: the Agent Client Protocol on standard input and output.

import {
  type AgentContext,
  agent as acpAgent,
  MessageTooLargeError,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import { typedName, userCommands } from "../../bundle/parts/commands.ts";
import { currentEvents } from "../../sessions/rewinds.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { OPERATOR } from "../../store/types.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import { traceContextOf } from "../../wire/serving/trace.ts";
import { INTERNAL_ERROR, INVALID_PARAMS } from "../json-rpc.ts";
import { identityOf } from "../translation.ts";
import { EditorSessions } from "./editor-sessions.ts";
import { promptOf } from "./input.ts";
import { runPrompt } from "./prompt.ts";
import { Updates } from "./updates.ts";

const CODES: Record<string, number> = {
  SESSION_NOT_FOUND: -32002,
  INVALID_SETUP: INVALID_PARAMS,
  INVALID_IMAGE: INVALID_PARAMS,
  UNSUPPORTED_CONTENT: INVALID_PARAMS,
  INVALID_PATH: INVALID_PARAMS,
  FILE_REFUSED: INVALID_PARAMS,
  EMPTY_MESSAGE: INVALID_PARAMS,
};

const CAPABILITIES = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true, sse: true },
  sessionCapabilities: { close: {} },
};

export interface AcpOptions {
  stopped: Promise<void>;
}

/** Resolves when the editor has gone and its turns have stopped. */
export async function serveAcp(sessions: Sessions, { stopped }: AcpOptions): Promise<void> {
  const { bundle } = sessions.agent();
  const { id, name, version } = identityOf(bundle);
  const editor = new EditorSessions(sessions);
  const prompts = new Map<string, AbortController>();
  let showsForms = false;

  /** After the response, since an editor drops updates for a session that it does not know yet. */
  function offerCommands(client: AgentContext, sessionId: string): void {
    const availableCommands = userCommands(bundle).map(({ name, description, argumentHint }) => ({
      name: typedName(name),
      description,
      input: { hint: argumentHint ?? "what to use it on" },
    }));
    const update = { sessionUpdate: "available_commands_update" as const, availableCommands };
    if (availableCommands.length === 0) return;
    setTimeout(() => client.notify("session/update", { sessionId, update }).catch(() => {}));
  }

  const app = acpAgent({ name: id })
    .onRequest("initialize", ({ params }) => {
      showsForms = Boolean(params.clientCapabilities?.elicitation?.form);
      const agentInfo = { name: id, title: name, version };
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo,
        agentCapabilities: CAPABILITIES,
        authMethods: [],
      };
    })
    .onRequest("session/new", ({ params, client }) =>
      inProtocolTerms(async () => {
        const sessionId = await editor.open(params);
        offerCommands(client, sessionId);
        return { sessionId };
      }),
    )
    .onRequest("session/load", ({ params, client }) =>
      inProtocolTerms(async () => {
        const sessionId = await editor.open(params, params.sessionId);
        const updates = new Updates(params.cwd);
        for await (const event of currentEvents(sessions.agents.runtime.store.sessions, sessionId)) {
          for (const update of updates.stored(event)) {
            await client.notify("session/update", { sessionId, update });
          }
        }
        offerCommands(client, sessionId);
        return {};
      }),
    )
    .onRequest("session/prompt", ({ params: { sessionId, prompt, _meta }, client, signal }) =>
      inProtocolTerms(async () => {
        const cwd = editor.cwdOf(sessionId);
        const content = promptOf(prompt);
        if (prompts.has(sessionId)) throw new Failure("BUSY", "The session is in the middle of a turn.");
        const cancel = new AbortController();
        signal.addEventListener("abort", () => cancel.abort());
        prompts.set(sessionId, cancel);
        try {
          const owner = { user: OPERATOR, sessionId };
          const trace = traceContextOf(_meta);
          const turn = { sessions, owner, cwd, client, showsForms, trace, cancelled: cancel.signal };
          return { stopReason: await runPrompt(content, turn) };
        } finally {
          prompts.delete(sessionId);
        }
      }),
    )
    .onRequest("session/close", ({ params }) => inProtocolTerms(() => editor.close(params.sessionId)))
    .onNotification("session/cancel", ({ params }) => prompts.get(params.sessionId)?.abort());

  const stdout = Bun.stdout.writer();
  const output = new WritableStream<Uint8Array>({
    async write(line) {
      await stdout.write(line);
      await stdout.flush();
    },
  });
  const connection = app.connect(
    ndJsonStream(output, Bun.stdin.stream(), { maxMessageBytes: MAX_MESSAGE_BYTES }),
  );
  await Promise.race([connection.closed, stopped]);
  await editor.closeAll();
  if (connection.signal.reason instanceof MessageTooLargeError) {
    throw new Failure("TOO_LARGE", `the editor sent a message of more than ${MAX_MESSAGE_BYTES} bytes`);
  }
}

/** Editors show an error's message, and the SDK would make it "Internal error". */
async function inProtocolTerms<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new RequestError(CODES[error.code] ?? INTERNAL_ERROR, describeError(error), { code: error.code });
  }
}
