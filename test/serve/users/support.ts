import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch, spawnAb } from "../../support/ab.ts";

export const step = (tool, args) => ({ calls: [{ tool, args }] });

export const FILES = {
  "policies/approval.json": { policy: "trusted" },
  "tools/keep.ts": `export default { description: "Keeps a text", input: { type: "object" },
    run: async ({ text }, ctx) => { await ctx.state.update("kept", () => text); return "pid " + process.pid; } };`,
};

/** The files under these folders that have the text in their path or their bytes. */
export const filesWith = (text, ...folders) =>
  folders
    .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
    .map((entry) => ({ entry, path: join(entry.parentPath, entry.name) }))
    .filter(({ entry, path }) => path.includes(text) || (entry.isFile() && readFileSync(path).includes(text)))
    .map(({ path }) => path);

/** A folder with the user's export, as the system's `tar` unpacks it. */
export async function exportOf(name, env) {
  const folder = scratch();
  const ab = spawnAb(["user", "export", name], { env });
  const tar = Bun.spawn(["tar", "-x", "-C", folder], { stdin: await ab.stdout.bytes() });
  if ((await ab.exited) + (await tar.exited) !== 0) throw new Error(await ab.stderr.text());
  return folder;
}
