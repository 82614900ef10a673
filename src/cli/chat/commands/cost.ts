import { isScript } from "../../../models/open.ts";
import { addUsage, NO_USAGE, type Usage } from "../../../wire/content.ts";
import type { ModelCall } from "../../../wire/events.ts";
import { counted } from "../../../wire/text.ts";
import { paragraph } from "../lines.ts";
import { short } from "../status.ts";
import type { Command } from "./command.ts";

const dollars = (amount: number): string => `$${amount.toFixed(amount < 1 ? 4 : 2)}`;

function describe(calls: Usage[]): string {
  const { inputTokens, cacheReadTokens, outputTokens, costUsd } = calls.reduce(addUsage, NO_USAGE);
  const cached = cacheReadTokens > 0 ? ` (${short(cacheReadTokens)} cached)` : "";
  const price = costUsd === undefined ? "price unknown" : dollars(costUsd);
  return `${counted(calls.length, "call")} · ${short(inputTokens)} in${cached}, ${short(outputTokens)} out · ${price}`;
}

/** Some servers count no tokens, and some count only when a reply has ended. */
function isCostUnknown({ model, outcome, usage }: ModelCall): boolean {
  if (usage.costUsd === undefined && usage.inputTokens > 0) return true;
  return outcome !== "failed" && usage.inputTokens === 0 && !isScript(model);
}

/** From the log, so that it counts earlier runs, subagents, summaries and turns that were undone. */
export const cost: Command = {
  name: "cost",
  description: "Show this session's tokens and cost, by model",
  async run({ runtime, owner, screen: { view } }) {
    const calls = await Array.fromAsync(
      runtime.store.sessions.read(owner.sessionId, {}, (event) =>
        event.type === "model.called" ? event : undefined,
      ),
    );
    if (calls.length === 0) return view.note("info", "No model call is on record for this session.");
    const { costUsd = 0 } = calls.map(({ usage }) => usage).reduce(addUsage);
    const isPartial = calls.some(isCostUnknown);
    const total =
      costUsd === 0 && isPartial ? "cost unknown" : `${isPartial ? "at least " : ""}${dollars(costUsd)}`;
    const rows = [...Map.groupBy(calls, ({ model }) => model)].flatMap(([model, own]) => [
      paragraph(model, "cyan", "  "),
      paragraph(describe(own.map(({ usage }) => usage)), undefined, "    "),
    ]);
    view.transcript.section(paragraph(`This session: ${total}`, "bold"), ...rows);
  },
};
