// `trigger:<name>`: the turn that a schedule or a webhook starts. Its answer is shown, and not delivered.

import { optionsOf, promptOf } from "../../../triggers/prompt.ts";
import { runTurn } from "./agents.ts";
import { identify, type RouteLister } from "./route.ts";

const NOTHING = { type: "object", properties: {}, additionalProperties: false };
const PAYLOAD = {
  ...NOTHING,
  properties: { payload: { type: "object", description: "What the webhook is sent" } },
};

export const triggerRoutes: RouteLister = (epoch) =>
  epoch.bundle.triggers.map((trigger) => ({
    ...identify("trigger", trigger.name),
    description: trigger.description,
    file: trigger.file,
    inputSchema: trigger.kind === "webhook" ? PAYLOAD : NOTHING,
    run(run, services) {
      const prompt = promptOf(trigger, JSON.stringify(Object(run.input).payload));
      return runTurn(epoch, run, services, prompt, optionsOf(trigger));
    },
  }));
