// What it costs to keep watch over sandboxes in which something sleeps.
import { scratch, tokenFor } from "../../test/support/ab.ts";
import { benchBundle } from "./bundles.ts";
import { socketTalker } from "./load.ts";
import { cpuMs, type Row } from "./measure.ts";
import { spawnMock } from "./mock.ts";
import { startServer } from "./server.ts";

const SANDBOXES = 200;
/** Long enough for every user to be measured by the clock once. */
const IDLE_MS = 65_000;
const SLEEP = `call ${JSON.stringify({ tool: "bash", args: { command: "sleep 280 &" } })}`;

async function idleShare(users: number): Promise<number> {
  const HOME = scratch();
  using mock = await spawnMock();
  await using server = await startServer(mock, benchBundle(), HOME);
  for (let user = 0; user < users; user++) {
    const token = await tokenFor(`user-${user}`, { HOME });
    for (let session = 0; session < SANDBOXES / users; session++)
      await (await socketTalker({ url: server.url, token })).say(SLEEP);
  }
  await Bun.sleep(5000);
  const before = cpuMs(server.pid);
  await Bun.sleep(IDLE_MS);
  return (100 * (cpuMs(server.pid) - before)) / IDLE_MS;
}

export default async function* sandboxes(): AsyncGenerator<Row> {
  for (const users of [2, SANDBOXES]) {
    const name = `${SANDBOXES} idle sandboxes of ${users} users, CPU`;
    yield { name, value: await idleShare(users), unit: "%", goal: 1 };
  }
}
