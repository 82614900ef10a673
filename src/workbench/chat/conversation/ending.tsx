// How a turn ended, where that needs saying.
import type { ReactNode } from "react";
import { describeStop, type Interruption } from "../../../wire/events.ts";
import { Code } from "../../ui/content/code.tsx";
import { Disclosure } from "../../ui/controls/disclosure.tsx";
import { Notice } from "../../ui/status.tsx";
import type { Turn } from "../transcript.ts";

const INTERRUPTIONS: Record<Interruption, string> = {
  crash: "The server stopped unexpectedly before the answer was complete.",
  shutdown: "The server was shut down before the answer was complete.",
  lapse: "Your sign-in ended before the answer was complete.",
};

type End = NonNullable<Turn["end"]>;

/** A sentence, or nothing if the turn was answered or the user stopped it. */
export function troubleOf({ type, payload }: End): string | undefined {
  if (type === "error") return payload.summary ?? payload.message;
  if (type === "assistant.final") return describeStop(payload) || undefined;
  return payload.cause && INTERRUPTIONS[payload.cause];
}

export function Trouble({ end }: { end: End }): ReactNode {
  const sentence = troubleOf(end);
  // Only the operator is sent more than the sentence.
  const details = end.type === "error" && end.payload.message !== sentence && end.payload.message;
  return (
    <>
      <Notice tone={end.type === "error" ? "bad" : "warn"}>{sentence}</Notice>
      {details && (
        <Disclosure summary={<span className="muted">Details for the operator</span>}>
          <Code text={details} />
        </Disclosure>
      )}
    </>
  );
}
