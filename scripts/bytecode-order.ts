// Records which functions the common commands run, so that the build can put their bytecode together.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AB, cleanUp, scratch } from "../test/support/ab.ts";
import { benchBundle } from "./bench/bundles.ts";
import { openAiTalker } from "./bench/front-ends.ts";
import { socketTalker } from "./bench/load.ts";
import { runCommand } from "./bench/measure.ts";
import { LAST_WORD, spawnMock } from "./bench/mock.ts";
import { startServer } from "./bench/server.ts";
import { BYTECODE_ORDER } from "./build.ts";

/** A profile has its version, and then the functions, modules and strings that were used. The rest lists what was not. */
const USED = /^(v\d+$|[FMS] )/;

async function record(run: (env: Record<string, string>) => unknown): Promise<string[]> {
  const file = join(scratch(), "order");
  await run({ BUN_BYTECODE_ORDER_OUT: file });
  const lines = readFileSync(file, "utf8").split("\n");
  return lines.filter((line) => USED.test(line));
}

try {
  using mock = await spawnMock();
  const bundle = benchBundle();
  const plugin = scratch();
  runCommand([AB, "build", bundle, "--target", "claude", "--out", plugin], {});
  const call = { session_id: "s", cwd: scratch(), tool_name: "Bash", tool_input: { command: "ls" } };

  // The shortest first, so that each command's own code follows that which it shares.
  const profiles = [
    await record((env) =>
      runCommand([AB, "hook", plugin, "PreToolUse"], { env, input: JSON.stringify(call) }),
    ),
    await record((env) => runCommand([AB, "validate", bundle], { env })),
    await record((env) => {
      const options = { env: { ...mock.env, ...env }, cwd: scratch(), expect: LAST_WORD };
      return runCommand([AB, "agent", "--bundle", bundle, "-p", "Hello"], options);
    }),
    await record(async (env) => {
      await using server = await startServer({ ...mock, env: { ...mock.env, ...env } }, bundle);
      for (const talker of [await socketTalker(server), await openAiTalker(server)]) {
        await talker.say("Hello");
        talker.close();
      }
    }),
  ];
  writeFileSync(BYTECODE_ORDER, `${[...new Set(profiles.flat())].join("\n")}\n`);
} finally {
  await cleanUp();
}
