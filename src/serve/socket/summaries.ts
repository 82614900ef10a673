// The operator's frames have both a failure's details and its summary. Anybody else's have the summary alone.
import type { ServerFrame } from "../../wire/serving/socket.ts";
import { RETRY_SUMMARY } from "../../wire/serving/summaries.ts";

export function withoutDetails<Frame extends ServerFrame>(frame: Frame): Frame {
  if (!("payload" in frame)) return frame;
  const change = (fields: object): Frame => ({ ...frame, payload: { ...frame.payload, ...fields } });
  switch (frame.type) {
    case "error":
      return change({ message: frame.payload.summary ?? frame.payload.message });
    case "model.retrying":
      return change({ reason: RETRY_SUMMARY });
    case "session.events":
      return change({ events: frame.payload.events.map(withoutDetails) });
    default:
      return frame;
  }
}
