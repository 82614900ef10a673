import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { openOffer } from "../../../hosts/plugin/offer.ts";
import { createHostServer } from "../../../hosts/plugin/server.ts";
import { noteSetback } from "../../../hosts/setbacks.ts";
import { describeError } from "../../../wire/failure.ts";
import { command } from "../../command.ts";
import { log } from "../../output.ts";
import { openPlugin, PLUGIN_FLAG } from "../../plugin.ts";
import { ENV_FLAGS, operatorEnvironment, STORE_FLAGS } from "../../settings/settings.ts";
import { stopRequested } from "../../signals.ts";

export default command({
  name: "host-mcp",
  description: "Serve one of a plugin's MCP servers on stdio",
  hidden: true,
  flags: {
    ...PLUGIN_FLAG,
    server: { type: "positional", required: true, description: "bundle, or a server of mcp.json" },
    ...STORE_FLAGS,
    ...ENV_FLAGS,
  },
  async run(flags) {
    const opened = await openPlugin(flags.plugin);
    const own = { store: flags.store, envFile: flags["env-file"], allowEnv: flags["allow-env"] };
    const { store, envFile, allowEnv } = opened.plugin.attachment ?? own;
    const env = operatorEnvironment(envFile);
    const offer = await openOffer({ ...opened, server: flags.server, store, env, allowEnv, log }).catch(
      (error) => {
        const isOptional = opened.bundle.mcpServers.find(({ name }) => name === flags.server)?.optional;
        if (!isOptional) noteSetback(opened.plugin.attachment, { failure: describeError(error) });
        throw error;
      },
    );
    const hungUp = new Promise((resolve) => process.stdin.on("end", resolve));
    serveStdio(() => createHostServer(offer));
    await Promise.race([hungUp, stopRequested()]);
    await offer.close();
  },
});
