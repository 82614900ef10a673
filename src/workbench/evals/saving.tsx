import { type ReactNode, useState } from "react";
import { evalHref } from "../../wire/dev/addresses.ts";
import type { SavedCase } from "../../wire/dev/evals.ts";
import { describeError } from "../../wire/failure.ts";
import { printable } from "../../wire/text.ts";
import { post } from "../client/api.ts";
import type { Loaded } from "../client/hooks.ts";
import { Link } from "../ui/address.tsx";
import { GuardedButton } from "../ui/controls/guarded-button.tsx";
import { Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";

/** The button for a chat's title bar, and what came of it for under the bar. */
export function useSaveAsEval(sessionId?: string): { button: ReactNode; notice: ReactNode } {
  const [outcome, setOutcome] = useState<Loaded<SavedCase> & { sessionId?: string }>({});
  const action = useAction();
  const save = (): Promise<void> =>
    post<{ saved: SavedCase }>("/api/evals/cases", { sessionId }).then(
      ({ saved }) => setOutcome({ sessionId, data: saved }),
      (error) => setOutcome({ sessionId, error: describeError(error) }),
    );
  const { data: saved, error }: Loaded<SavedCase> = outcome.sessionId === sessionId ? outcome : {};
  return {
    button: sessionId && (
      <GuardedButton disabled={action.isBusy} onClick={() => action.run(save)}>
        Save as eval
      </GuardedButton>
    ),
    notice: saved ? (
      <Notice tone={saved.notes.length > 0 ? "warn" : "ok"}>
        Saved {saved.files.join(" and ")}. <Link href={evalHref(saved.name)}>Open the case</Link>
        {saved.notes.map((note) => `\n${printable(note)}`)}
      </Notice>
    ) : (
      <Notice>{error}</Notice>
    ),
  };
}
