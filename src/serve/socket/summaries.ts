// Some failures are the operator's to fix, and their messages name keys, addresses and files. A user gets a sentence.
import type { ServerFrame } from "../../wire/socket.ts";

const NOT_SET_UP = "The agent's model is not set up. Tell whoever runs this server.";

export const SUMMARIES: Record<string, string | undefined> = {
  MODEL_ERROR: "The model did not answer. Try again, and if it keeps failing, tell whoever runs this server.",
  CONTEXT_TOO_LONG: "This is more than the model can read at once. Shorten the message, or start a new chat.",
  STORE_ERROR: "The server cannot reach its storage. Try again in a moment.",
  MODEL_MISSING: NOT_SET_UP,
  MODEL_INVALID: NOT_SET_UP,
  KEY_MISSING: NOT_SET_UP,
  KEY_INVALID: NOT_SET_UP,
  BASE_URL_MISSING: NOT_SET_UP,
  BASE_URL_INVALID: NOT_SET_UP,
};

export function withoutDetails<Frame extends ServerFrame>(frame: Frame): Frame {
  if (!("payload" in frame)) return frame;
  const change = (fields: object): Frame => ({ ...frame, payload: { ...frame.payload, ...fields } });
  switch (frame.type) {
    case "error":
      return change({ message: frame.payload.summary ?? frame.payload.message });
    case "model.retrying":
      return change({ reason: "The model gave no usable reply" });
    case "session.events":
      return change({ events: frame.payload.events.map(withoutDetails) });
    default:
      return frame;
  }
}
