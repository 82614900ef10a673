import { dollars } from "../../../wire/text.ts";
import { BUNDLE_FLAG, bundleKey } from "../../bundle.ts";
import { command } from "../../command.ts";
import { printJson } from "../../output.ts";
import { firstOf, formatTime, LIMIT_FLAG, STORED_FLAGS, withStore } from "../../stored.ts";
import { printTable } from "../../table.ts";

export default command({
  name: "runs",
  description: "List the runs of schedules and webhooks, with their outcome and cost",
  flags: {
    name: { type: "positional", description: "Only this trigger's" },
    ...BUNDLE_FLAG,
    all: { type: "boolean", description: "Those of every bundle" },
    ...LIMIT_FLAG,
    ...STORED_FLAGS,
  },
  async run({ name, bundle, all, limit, store, json }) {
    const filter = { bundle: all ? undefined : await bundleKey(bundle), trigger: name };
    const found = await withStore(store, ({ runs }) => firstOf(limit, (count) => runs.list(filter, count)));
    if (json) return printJson(found);
    printTable(
      found,
      {
        CREATED: ({ createdAt }) => formatTime(createdAt),
        ...(all && { BUNDLE: (run) => run.bundle }),
        TRIGGER: ({ trigger }) => trigger,
        STATUS: ({ status }) => status,
        COST: ({ costUsd }) => (costUsd === undefined ? "" : dollars(costUsd)),
        SESSION: ({ sessionId }) => sessionId ?? "",
        PROBLEM: ({ error, undelivered }) => [error, undelivered].filter(Boolean).join("; "),
      },
      "No runs.",
    );
  },
});
