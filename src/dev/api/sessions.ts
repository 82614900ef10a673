import { sseFrame } from "../../http/stream.ts";
import { Empty } from "../../wire/dev/schema.ts";
import {
  HostSessionInput,
  HostSessionRequest,
  HostSessionRestart,
  MAX_INPUT_BYTES,
  TerminalSize,
} from "../../wire/dev/sessions.ts";
import { DevError } from "../error.ts";
import type { TerminalSession } from "../terminals/host-session.ts";
import type { HostSessions } from "../terminals/host-sessions.ts";
import { type BodyLimit, readBody } from "./decode.ts";
import { type ApiCall, type Area, withStatus } from "./router.ts";
import { stream } from "./streams.ts";

/** JSON spells a control character in six bytes, and input may be nothing else. */
const TEXT_BODY: BodyLimit = { maxBytes: 6 * MAX_INPUT_BYTES + 1024, tooLarge: "sessionTooLarge" };

function checkText(name: string, text = ""): void {
  if (!text.isWellFormed()) throw new DevError("sessionRequest", `"${name}" holds half a character.`);
  if (Buffer.byteLength(text) <= MAX_INPUT_BYTES) return;
  throw new DevError("sessionTooLarge", `"${name}" is longer than ${MAX_INPUT_BYTES} bytes of UTF-8.`);
}

function follow(call: ApiCall, session: TerminalSession): Response | undefined {
  async function* chunks(signal: AbortSignal): AsyncGenerator<string> {
    for await (const frames of session.follow(signal)) {
      yield frames.map(({ event, data }) => sseFrame(data, { event })).join("");
    }
  }
  return stream(call, "sse", chunks);
}

export function sessionsApi(sessions: HostSessions): Area {
  return {
    malformed: "sessionRequest",
    notJson: "sessionRequest",
    routes: {
      "/api/sessions": {
        GET: () => sessions.list(),
        async POST(call) {
          const request = await readBody(call, HostSessionRequest, TEXT_BODY);
          checkText("prompt", request.prompt);
          if (request.prompt?.includes("\0")) throw call.malformed('"prompt" cannot hold a NUL character.');
          return withStatus(201, { session: await sessions.start(request) });
        },
      },
      "/api/sessions/:id": {
        GET: ({ id }) => ({ session: sessions.get(id).view }),
        DELETE: ({ id }) => void sessions.forget(id),
      },
      "/api/sessions/:id/stream": { GET: (call) => follow(call, sessions.get(call.id)) },
      "/api/sessions/:id/activity": {
        GET: ({ id }) => ({ entries: sessions.get(id).activity.read().items }),
      },
      "/api/sessions/:id/input": {
        async POST(call) {
          const session = sessions.get(call.id);
          const { data } = await readBody(call, HostSessionInput, TEXT_BODY);
          checkText("data", data);
          return void session.write(data);
        },
      },
      "/api/sessions/:id/resize": {
        async POST(call) {
          const session = sessions.get(call.id);
          return void session.resize(await readBody(call, TerminalSize));
        },
      },
      "/api/sessions/:id/terminate": {
        async POST(call) {
          const session = sessions.get(call.id);
          await readBody(call, Empty);
          await session.terminate();
          return { session: session.view };
        },
      },
      "/api/sessions/:id/restart": {
        async POST(call) {
          const session = sessions.get(call.id);
          return withStatus(201, {
            session: await sessions.restart(session, await readBody(call, HostSessionRestart)),
          });
        },
      },
      "/api/sessions/*": {
        ALL({ url, malformed }) {
          throw malformed(`There is no route ${url.pathname}.`);
        },
      },
    },
  };
}
