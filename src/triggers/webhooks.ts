// A delivery: verified, filtered and stored before it is acknowledged.
import type { Runtime } from "../agent/agent.ts";
import type { Webhook } from "../bundle/types.ts";
import { expandSetting } from "../bundle/variables.ts";
import { readBody } from "../http/body.ts";
import { HttpError } from "../http/error.ts";
import type { NewRun } from "../store/runs/types.ts";
import { ABSENT } from "../store/types.ts";
import { sha256 } from "../system/ids.ts";
import { isFailure } from "../wire/failure.ts";
import { isRecord, tryParse } from "../wire/json.ts";
import { triggerUser } from "../wire/serving/runs.ts";
import { promptWithPayload } from "./prompt.ts";
import { SENDERS } from "./signatures.ts";

export const MAX_PAYLOAD_BYTES = 512 * 1024;
/** Of one webhook, queued or under way. */
export const MAX_OPEN_RUNS = 1000;

export type Receipt = { status: "queued" | "duplicate"; run: string } | { status: "ignored" };

/** What a body first came as, and its run unless it was ignored. */
interface Seen {
  event: string;
  run?: string;
}

export async function receive(
  runtime: Runtime,
  bundle: string,
  webhook: Webhook,
  request: Request,
): Promise<Receipt> {
  const { runs, values } = runtime.store;
  const sender = SENDERS[webhook.verify];
  const body = await readBody(request, MAX_PAYLOAD_BYTES);
  const key = verify(runtime, webhook, request, body);
  const text = new TextDecoder().decode(body);
  const payload = sender.unwrap?.(text) ?? text;
  const value = tryParse(payload);
  const named = sender.eventOf(request.headers, isRecord(value) ? value : {});
  const event = typeof named === "string" ? named : "";

  // GitHub signs neither a time nor the event's name. So each body is noted for good, and cannot come back.
  const note = webhook.verify === "github" && {
    bundle,
    user: triggerUser(webhook.name),
    kind: "delivery",
    name: key,
  };
  const seen = note ? (await values.get<Seen>(note))?.value : undefined;
  if (!isWanted(webhook, event)) {
    if (note && !seen) await values.set(note, { event } satisfies Seen, { revision: ABSENT });
    return { status: "ignored" };
  }
  if (seen?.run) return { status: "duplicate", run: seen.run };
  if (seen && seen.event !== event) return { status: "ignored" };

  const added = await runs.add(deliveredRun(bundle, webhook, key, payload, event), {
    maxOpen: MAX_OPEN_RUNS,
  });
  if (added && note) await values.set(note, { event, run: added.id } satisfies Seen);
  if (added) return { status: added.isNew ? "queued" : "duplicate", run: added.id };
  const full = new HttpError(
    503,
    "QUEUE_FULL",
    `This webhook has ${MAX_OPEN_RUNS} deliveries waiting. Send it again later.`,
  );
  full.headers["retry-after"] = "60";
  throw full;
}

export const deliveredRun = (
  bundle: string,
  webhook: Webhook,
  key: string,
  payload: string,
  event?: string,
): NewRun => ({
  bundle,
  trigger: webhook.name,
  key,
  lane: conversationOf(webhook, payload),
  prompt: promptWithPayload(webhook, payload, event),
});

function verify(runtime: Runtime, webhook: Webhook, request: Request, body: Uint8Array): string {
  try {
    return SENDERS[webhook.verify].verify(request, body, expandSetting(webhook.secret, runtime));
  } catch (error) {
    if (!isFailure(error, "VARIABLE_MISSING")) throw error;
    runtime.log("error", `${webhook.file} refused a delivery: ${error.message}`);
    throw new HttpError(
      503,
      "NO_SECRET",
      "This webhook has no secret that it can use. The server's log says why.",
    );
  }
}

/** `issues` takes in `issues.opened`. GitHub sends `ping` when a webhook is set up. */
function isWanted({ events, verify }: Webhook, event: string): boolean {
  if (events.length === 0) return verify !== "github" || event !== "ping";
  return events.some((wanted) => event === wanted || event.startsWith(`${wanted}.`));
}

/** Nothing if the payload lacks one of the fields: such deliveries must not all meet in one conversation. */
function conversationOf({ conversation }: Webhook, payload: string): string | undefined {
  if (conversation.length === 0) return undefined;
  const root = tryParse(payload, numbersAsWritten);
  const values = conversation.map((path) =>
    path
      .split(".")
      .reduce((value, key) => (typeof value === "object" ? Object(value)[key] : undefined), root),
  );
  const isNamed = values.every((value) => typeof value === "string" && value !== "");
  return isNamed ? sha256(JSON.stringify(values)) : undefined;
}

/** Two long ids may round to the same number. */
const numbersAsWritten = (_: string, value: unknown, context?: { source?: string }): unknown =>
  typeof value === "number" ? context?.source : value;
