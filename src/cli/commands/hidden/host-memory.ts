import { promptMemories } from "../../../agent/memories.ts";
import { contextParts } from "../../../hosts/hooks/context.ts";
import { hostOf } from "../../../hosts/hosts.ts";
import { openStore } from "../../../store/open.ts";
import { OPERATOR } from "../../../store/types.ts";
import { command } from "../../command.ts";
import { log, print } from "../../output.ts";
import { openPlugin, PLUGIN_FLAG } from "../../plugin.ts";
import { STORE_FLAGS } from "../../settings/settings.ts";

export default command({
  name: "host-memory",
  description: "Print a part of the user's memories for a host's session that is starting",
  hidden: true,
  flags: {
    ...PLUGIN_FLAG,
    part: { type: "positional", required: true, description: "From 1" },
    ...STORE_FLAGS,
  },
  async run(flags) {
    const { plugin, bundle, home } = await openPlugin(flags.plugin);
    const { session_id: sessionId } = await Bun.stdin.json();
    const store = await openStore({ url: (plugin.attachment ?? flags).store, home });
    const memories = await promptMemories(bundle, store.memories, log).section({ user: OPERATOR, sessionId });
    await store.close();
    const maxContext = hostOf(plugin.target)?.maxContext ?? Number.POSITIVE_INFINITY;
    const part = contextParts(`The memory of the ${plugin.name} plugin`, memories, maxContext)[
      Number(flags.part) - 1
    ];
    if (part) print(part);
  },
});
