import type { ReactNode } from "react";
import type { EvalRunRequest } from "../../wire/dev/evals.ts";
import type { BundleView } from "../../wire/dev/project.ts";
import { post } from "../client/api.ts";
import { useBuilt } from "../client/project.ts";
import { formatCount } from "../ui/format.ts";
import { Confirm } from "../ui/overlay/confirm.tsx";

interface ConsentProps {
  request: EvalRunRequest;
  /** How many cases there are. */
  total: number;
  onClose(): void;
}

/** Stands before every run that calls a real model. */
export function ModelConsent({ request, total, onClose }: ConsentProps): ReactNode {
  const model = useBuilt<{ bundle: BundleView }>("/api/project/bundle").data?.bundle.model?.id;
  return (
    <Confirm
      label="Call a real model?"
      verb="Call the model"
      onConfirm={() => post("/api/evals/run", request)}
      onClose={onClose}
    >
      <p>
        This runs {formatCount(request.cases?.length ?? total, "case")} with {model ?? "the agent's model"},
        at your provider's prices.
      </p>
      {request.mode === "record" && (
        <p>If the run passes, and passes again as a replay, it replaces the case's recording.</p>
      )}
    </Confirm>
  );
}
