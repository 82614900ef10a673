// A user's data as a tar archive. docs/reference/users-data.md describes it.
import { isUtf8 } from "node:buffer";
import { readdirSync } from "node:fs";
import { hostname } from "node:os";
import { basename, join, resolve, sep } from "node:path";
import { createTarPacker, type TarPackController } from "modern-tar";
import { inspect, openExactly, realPath } from "../../../sandbox/paths.ts";
import { PrivateFolders, sharedFolders } from "../../../sandbox/private-folders.ts";
import type { Store, StoredSession } from "../../../store/types.ts";
import type { User } from "../../../store/users/types.ts";
import { snapshotOf } from "../../../tools/builtin/files/transfer.ts";
import { type Source, sourceOf } from "../../../wire/files.ts";

const VERSION = 1;
/** A tar entry starts with its size, so a list is cut into parts that are held whole. */
const PART_LENGTH = 4 * 1024 * 1024;

type Entries = AsyncGenerator<[path: string, source: Source]>;
type Rows = AsyncIterable<object> | Iterable<object>;

const textOf = (text: string): Source => sourceOf(Buffer.from(text));

/** One name in a path, whatever the text. */
const nameFor = (text: string): string => encodeURIComponent(text.toWellFormed()).replace(/^\./, "%2E");

async function* asLines(name: string, rows: Rows): Entries {
  let [text, part] = ["", 0];
  const path = (): string => `${name}-${String(++part).padStart(4, "0")}.jsonl`;
  for await (const row of rows) {
    text += `${JSON.stringify(row)}\n`;
    if (text.length < PART_LENGTH) continue;
    yield [path(), textOf(text)];
    text = "";
  }
  if (text) yield [path(), textOf(text)];
}

/** An old archive unpacks to names that are not UTF-8. Their other bytes are percent-encoded. */
function nameOfBytes(name: Buffer): string {
  if (isUtf8(name)) return name.toString();
  return name.toString("latin1").replace(/[%\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`);
}

/** Regular files alone: a command may have made a link to anything. */
async function* filesAt(name: string, real: string | Buffer): Entries {
  const stats = inspect(real);
  if (stats?.isFile()) {
    using snapshot = snapshotOf(openExactly(real), name);
    yield [name, snapshot];
  }
  for (const entry of stats?.isDirectory() ? readdirSync(real, "buffer") : []) {
    const inner = Buffer.concat([Buffer.from(real), Buffer.from(sep), entry]);
    yield* filesAt(`${name}/${nameOfBytes(Buffer.from(entry))}`, inner);
  }
}

async function* sessionEntries(store: Store, session: StoredSession, workspaces: string[]): Entries {
  const { id, user, bundle } = session;
  const name = `sessions/${nameFor(id)}`;
  yield* asLines(`${name}/events`, store.sessions.read(id));
  for (const folder of workspaces) {
    const folders = new PrivateFolders(folder, bundle);
    yield* filesAt(`${name}/workspace`, folders.root(user, id));
    yield* filesAt(`${name}/output`, join(folders.conversation(user, id), "output"));
    yield* filesAt(`${name}/servers`, folders.servers(user, id));
  }
}

async function* auditOf(store: Store, user: string): AsyncGenerator<object> {
  for await (const page of store.audit.read({ user })) yield* page;
}

async function* entriesOf(store: Store, { name: user, address }: User, workspaces: string[]): Entries {
  const about = { version: VERSION, user, address, exportedAt: Date.now() };
  yield ["export.json", textOf(`${JSON.stringify(about)}\n`)];
  const sessions = await store.sessions.list({ user }, Number.MAX_SAFE_INTEGER);
  yield* asLines("sessions", sessions);
  for (const session of sessions) yield* sessionEntries(store, session, workspaces);
  for (const folder of workspaces.flatMap((each) => sharedFolders(each, user)))
    yield* filesAt(folder.name, folder.root);

  const files = await store.users.files(user);
  yield* asLines("files", files);
  for (const file of files) yield [`files/${file.id}/${basename(file.path)}`, store.files.open(file)];

  const tokens = (await store.tokens.list()).filter((token) => token.user === user);
  yield* asLines("tokens", tokens);
  yield* asLines("memories", store.users.memories(user));
  yield* asLines("values", await store.users.values(user));
  yield* asLines("usage", await store.usage.totals("day", { user }));
  yield* asLines("audit", auditOf(store, user));
}

async function pack(tar: TarPackController, entries: Entries): Promise<void> {
  for await (const [name, source] of entries) {
    const writer = tar.add({ name, size: source.size as number, mode: 0o600 }).getWriter();
    // A source uses its buffer again, while the archive may still hold the chunk.
    for await (const chunk of source.chunks()) await writer.write(new Uint8Array(chunk));
    await writer.close();
  }
  tar.finalize();
}

/** The folders of workspaces to read: this one and the running servers'. `elsewhere` are those on other machines. */
export async function findWorkspaces(
  store: Store,
  given: string,
): Promise<{ here: string[]; elsewhere: string[] }> {
  const here = new Set([realPath(resolve(given))]);
  const elsewhere = new Set<string>();
  for (const { workspaces, host } of await store.deletions.servers()) {
    if (host === null ? inspect(workspaces) : host === hostname()) here.add(realPath(workspaces));
    else elsewhere.add(host ? `${workspaces} on ${host}` : workspaces);
  }
  return { here: [...here], elsewhere: [...elsewhere] };
}

export function archiveOf(store: Store, user: User, workspaces: string[]): AsyncIterable<Uint8Array> {
  const { readable, controller } = createTarPacker();
  pack(controller, entriesOf(store, user, workspaces)).catch((error) => controller.error(error));
  return readable;
}
