import type { UsageTotal } from "../../../store/accounts/types.ts";
import { addUsage, NO_USAGE } from "../../../wire/content.ts";
import { counted } from "../../../wire/text.ts";
import { command } from "../../command.ts";
import { withStore } from "../../stored.ts";
import { printTable } from "../../table.ts";
import { asCsv, asJson, filterOf, printAll, REPORT_FLAGS } from "./report.ts";

const FIGURES = [
  "calls",
  "inputTokens",
  "outputTokens",
  "cacheReadTokens",
  "cacheWriteTokens",
  "costUsd",
  "unpricedCalls",
];

const grouped = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",");

function costText({ costUsd, unpricedCalls }: UsageTotal): string {
  if (costUsd === undefined) return "no known price";
  const rest = unpricedCalls > 0 ? `, and ${counted(unpricedCalls, "call")} with no known price` : "";
  return `$${costUsd.toFixed(4)}${rest}`;
}

function sumOf(totals: UsageTotal[]): UsageTotal {
  const sum = (field: "calls" | "unpricedCalls"): number =>
    totals.reduce((all, each) => all + each[field], 0);
  const usage = totals.reduce(addUsage, NO_USAGE);
  return { key: "(all)", calls: sum("calls"), unpricedCalls: sum("unpricedCalls"), ...usage };
}

export default command({
  name: "usage",
  description: "Show the model calls, tokens and cost",
  flags: {
    by: {
      type: "string",
      options: ["user", "bundle", "model", "day"],
      default: "user",
      description: "What a row sums up",
    },
    ...REPORT_FLAGS,
  },
  async run(values) {
    const { by } = values;
    const filter = filterOf(values);
    const totals = await withStore(values.store, ({ usage }) => usage.totals(by, filter));
    if (values.json || values.csv) {
      // Rounding drops what summing in binary has added.
      const rows = totals.map(
        ({ key, costUsd, ...counts }): Record<string, unknown> => ({
          [by]: key,
          ...counts,
          costUsd: costUsd === undefined ? null : Number(costUsd.toFixed(8)),
        }),
      );
      return printAll(values.json ? asJson([rows]) : asCsv([rows], [by, ...FIGURES]));
    }
    printTable(
      totals.length > 1 ? [...totals, sumOf(totals)] : totals,
      {
        [by.toUpperCase()]: ({ key }) => key,
        CALLS: ({ calls }) => grouped(calls),
        INPUT: ({ inputTokens }) => grouped(inputTokens),
        CACHED: ({ cacheReadTokens }) => grouped(cacheReadTokens),
        OUTPUT: ({ outputTokens }) => grouped(outputTokens),
        COST: costText,
      },
      "No model calls.",
    );
  },
});
