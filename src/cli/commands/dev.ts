import { HOST_NAMES } from "../../wire/hooks.ts";
import { command } from "../command.ts";
import { flags } from "./dev/flags.ts";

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
