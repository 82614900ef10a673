import { HOST_NAMES } from "../../wire/hooks.ts";
import { command } from "../command.ts";
import type { Values } from "../flags.ts";
import { RUN_FLAGS } from "../run-flags.ts";

/** What is said and remembered while developing stays in the folder, apart from the operator's store. */
const { store, ...SHARED_FLAGS } = RUN_FLAGS;

const flags = {
  ...SHARED_FLAGS,
  bundle: { ...RUN_FLAGS.bundle, description: "The bundle's folder" },
  project: { ...RUN_FLAGS.project, description: "The folder that the agent works in (the bundle's)" },
  port: { type: "number", description: "The port; 0 picks a free one (18801 if it is free)" },
  "no-open": { type: "boolean", description: "Do not open the Workbench in a browser" },
  json: { type: "boolean", description: "Print {url, token} as one line once listening, and open nothing" },
} as const;

export type DevValues = Values<typeof flags>;

const proxy = command({
  name: "proxy",
  hidden: true,
  description: "Carry a host's MCP traffic to the dev server. A dev install runs this",
  flags: {
    bundle: flags.bundle,
    epoch: { type: "string", required: true, description: "The epoch that the install was made from" },
    host: { type: "string", options: HOST_NAMES, required: true, description: "The host" },
    server: { type: "string", required: true, description: "bundle, or a server of mcp.json" },
  },
  async run({ bundle: projectRoot, epoch: epochId, host, server }) {
    const { runProxy } = await import("../../dev/mcp/proxy.ts");
    await runProxy({ projectRoot, epochId, host, server, session: process.env.AGENT_BUNDLE_DEV_SESSION });
  },
});

export default {
  ...command({
    name: "dev",
    description: "Open the Workbench: try, watch and trace a bundle as you edit it",
    flags,
    run: async (values) => (await import("./dev/run.ts")).runDev(values),
  }),
  subCommands: { proxy },
};
