// How each kind of sender proves a delivery, and names it.
import { createHmac } from "node:crypto";
import type { Webhook } from "../bundle/types.ts";
import { bearerToken } from "../http/guards.ts";
import { isSecret, newId, sha256 } from "../system/ids.ts";
import { Failure } from "../wire/failure.ts";

/** What Standard Webhooks' own libraries allow, either way. */
const TOLERANCE_S = 300;

export interface Sender {
  /** Gives what identifies the delivery when it comes again, or throws if it is not the sender's. */
  verify(request: Request, body: Uint8Array, secret: string): string;
  /** The payload, where the body wraps it. */
  unwrap?(body: string): string;
  eventOf(headers: Headers, payload: Record<string, unknown>): unknown;
}

const refusal = (message: string): Failure => new Failure("BAD_SIGNATURE", message);

export const SENDERS: Record<Webhook["verify"], Sender> = {
  github: {
    verify({ headers }, body, secret) {
      const expected = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
      if (!isSecret(headers.get("x-hub-signature-256"), expected)) {
        throw refusal("X-Hub-Signature-256 is missing, or does not fit the body and the secret.");
      }
      // Only the body is signed, so whoever replays a delivery could give it a new X-GitHub-Delivery.
      return sha256(body);
    },
    unwrap: (body) => (body.startsWith("payload=") ? (new URLSearchParams(body).get("payload") ?? "") : body),
    eventOf(headers, { action }) {
      // With a dot in it, the header could stand in for the action, which is signed.
      const event = /^\w+$/.exec(headers.get("x-github-event") ?? "")?.[0];
      return event && typeof action === "string" ? `${event}.${action}` : event;
    },
  },

  standard: {
    verify({ headers }, body, secret) {
      const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
      // Decoding skips what is not base64, which could leave a key that anybody can guess.
      if (!/^(whsec_)?[A-Za-z\d+/]{2,}={0,2}$/.test(secret)) {
        throw new Failure("VARIABLE_MISSING", "the secret is not base64, as a Standard Webhooks secret is");
      }
      const [id, timestamp] = [headers.get("webhook-id"), headers.get("webhook-timestamp")];
      const expected = `v1,${createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
      // There are several while the sender changes its secret.
      const signatures = headers.get("webhook-signature")?.split(" ") ?? [];
      if (!id || !signatures.some((signature) => isSecret(signature, expected))) {
        throw refusal("webhook-signature is missing, or does not fit the delivery and the secret.");
      }
      if (!/^\d+$/.test(timestamp ?? "") || Math.abs(Date.now() / 1000 - Number(timestamp)) > TOLERANCE_S) {
        throw refusal(`webhook-timestamp is more than ${TOLERANCE_S} seconds from the server's time.`);
      }
      return sha256(id);
    },
    eventOf: (_, { type }) => type,
  },

  token: {
    verify(request, _, secret) {
      if (!isSecret(bearerToken(request), secret))
        throw refusal("Send the secret as `Authorization: Bearer <secret>`.");
      return sha256(request.headers.get("idempotency-key") || newId("delivery"));
    },
    eventOf: (_, { type }) => type,
  },
};
