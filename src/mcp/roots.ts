// The folders that a server is told to work in.
import { pathToFileURL } from "node:url";
import type { Client, ListRootsResult } from "@modelcontextprotocol/client";
import { nextTask, within } from "../system/waiting.ts";

const SETTLE_MS = 25;
const MAX_WAIT_MS = 2000;

export class Roots {
  readonly list: ListRootsResult;
  /** Servers check their roots in the background and never say when they are done. A call before that is refused. */
  settled?: Promise<void>;

  constructor(folders: string[]) {
    this.list = { roots: folders.map((folder) => ({ uri: pathToFileURL(folder).href })) };
  }

  offerOn(client: Client): void {
    client.setRequestHandler("roots/list", () => {
      this.settled ??= within(MAX_WAIT_MS, settle(client));
      return this.list;
    });
  }
}

/** The pings stretch the pause on a busy machine, where the server may not run at all during it. */
async function settle(client: Client): Promise<void> {
  await nextTask();
  await client.ping();
  await Bun.sleep(SETTLE_MS);
  await client.ping();
}
