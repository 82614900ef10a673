import type { SessionStore } from "../../store/types.ts";
import type { CallList } from "../../wire/dev/calls.ts";
import { clip } from "../../wire/text.ts";
import type { Call, CallLog } from "../calls/call-log.ts";
import { CallViews, type Side } from "../calls/views.ts";
import { DevError } from "../error.ts";
import type { ApiCall, Area } from "./router.ts";

/** A provider's bytes must never be taken for a page. */
const RAW_HEADERS = {
  "content-type": "text/plain; charset=utf-8",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

export function callsApi(log: CallLog, sessions: SessionStore, secrets: string[]): Area {
  const views = new CallViews(log, secrets);

  /** A chat that has been deleted takes its calls with it. */
  async function forgetDeleted(): Promise<void> {
    for (const [sessionId, calls] of Map.groupBy(log.list(), ({ summary }) => summary.sessionId)) {
      if (!(await sessions.get(sessionId))) for (const call of calls) log.forget(call);
    }
  }

  async function find({ id }: ApiCall): Promise<Call> {
    await forgetDeleted();
    const call = log.find(id);
    if (call) return call;
    const why =
      "Calls are kept only until `ab dev` stops, their chat is deleted, or newer ones need the room.";
    throw new DevError("callUnknown", `There is no model call "${clip(id, 80)}". ${why}`);
  }

  const raw = (side: Side) => async (call: ApiCall) => {
    const bytes = views.bytes(await find(call), side);
    if (!bytes) throw new DevError("callUnknown", `No ${side} of this call crossed the network.`);
    return new Response(new Uint8Array(bytes), { headers: RAW_HEADERS });
  };

  return {
    malformed: "callRequest",
    routes: {
      "/api/calls": {
        query: ["sessionId"],
        async GET({ url }): Promise<CallList> {
          await forgetDeleted();
          const wanted = url.searchParams.get("sessionId");
          const calls = log.list().filter(({ summary }) => !wanted || summary.sessionId === wanted);
          return { calls: calls.map((call) => views.summary(call)), dropped: log.dropped };
        },
      },
      "/api/calls/:id": { GET: async (call) => ({ call: views.detail(await find(call)) }) },
      "/api/calls/:id/request": { GET: raw("request") },
      "/api/calls/:id/reply": { GET: raw("reply") },
    },
  };
}
