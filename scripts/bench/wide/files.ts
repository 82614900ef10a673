// A file on its way in and out: how long it takes, and how much memory it adds to the server.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../../test/support/ab.ts";
import { startPostgres } from "../../../test/support/postgres.ts";
import { connect } from "../../../test/support/socket.ts";
import { benchBundle } from "../bundles.ts";
import { memory, timed } from "../measure.ts";
import { startServer } from "../server.ts";
import type { Case, Inputs } from "./inputs.ts";

type Step = "upload" | "download" | "send" | "downloadSent";

interface Transfers extends Record<Step, () => Promise<void>> {
  pid: number;
  /** In MiB, after one small file has gone each way. */
  baseline: number;
}

async function storeArguments({ stack }: Inputs, store: string): Promise<string[]> {
  if (store === "SQLite") return [];
  const postgres = await startPostgres();
  stack.defer(postgres.remove);
  return ["--store", await postgres.createDatabase()];
}

async function startTransfers(inputs: Inputs, store: string): Promise<Transfers> {
  const { mock, size, stack } = inputs;
  const server = stack.use(
    await startServer(mock, benchBundle(10), scratch(), await storeArguments(inputs, store)),
  );
  const client = await connect(server);
  const sessionId = await client.create();
  const headers = { authorization: `Bearer ${server.token}` };
  const address = `${server.url}/sessions/${sessionId}/files/data.bin`;
  const path = join(scratch(), "data.bin");
  let sent = "";

  async function receive(url: string): Promise<void> {
    let bytes = 0;
    for await (const chunk of (await fetch(url, { headers })).body ?? []) bytes += chunk.length;
    if (bytes !== Bun.file(path).size) throw new Error(`${url} gave ${bytes} bytes.`);
  }
  const steps = {
    async upload() {
      const response = await fetch(address, { method: "PUT", headers, body: Bun.file(path) });
      if (!response.ok) throw new Error(await response.text());
    },
    download: () => receive(address),
    async send() {
      const { type, payload } = await client.say(
        sessionId,
        'call {"tool":"send_file","args":{"path":"data.bin"}}',
      );
      if (type !== "assistant.final") throw new Error(payload.message);
      sent = (await client.next("file.sent")).payload.file.url;
    },
    downloadSent: () => receive(`${server.url}/${sent}`),
  };
  writeFileSync(path, "small");
  for (const step of Object.values(steps)) await step();
  const baseline = memory(server.pid);
  writeFileSync(path, randomBytes(size["MB of a file"] * 1e6));
  await steps.upload();
  await steps.send();
  return { ...steps, pid: server.pid, baseline };
}

const STEPS: [name: string, Step][] = [
  ["Upload", "upload"],
  ["Download", "download"],
  ["Turn with `send_file`", "send"],
  ["Download of a sent file", "downloadSent"],
];

export const FILES: Case[] = ["SQLite", "PostgreSQL"].flatMap((store): Case[] => {
  const started = new Map<Inputs, Promise<Transfers>>();
  const transfersOf = (inputs: Inputs): Promise<Transfers> =>
    started.getOrInsertComputed(inputs, () => startTransfers(inputs, store));
  const timings = STEPS.map(
    ([name, step]): Case => ({
      name: `${name}, ${store}`,
      by: "MB of a file",
      async prepare(inputs) {
        const transfers = await transfersOf(inputs);
        return () => timed(transfers[step]);
      },
    }),
  );
  const peak: Case = {
    name: `Peak memory that those add, ${store}`,
    by: "MB of a file",
    unit: "MiB",
    async prepare(inputs) {
      const transfers = await transfersOf(inputs);
      await transfers.download();
      await transfers.downloadSent();
      return () => memory(transfers.pid, "VmHWM") - transfers.baseline;
    },
  };
  return [...timings, peak];
});
