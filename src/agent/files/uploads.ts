// Puts a user's file where the agent works. Replicas share no disk, so there a copy goes through the store.
//
//   incoming/<id>   a file on its way in. No command reaches it, and it gets its name in one step.
//   placed/<id>     an empty file for each copy in the store that has been put on this disk
import { closeSync, fsync, openSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { inFolder, inspect, makeFolders } from "../../sandbox/paths.ts";
import type { StoredFile } from "../../store/files.ts";
import { newId } from "../../system/ids.ts";
import { makePrivateFolder, writePrivateFile } from "../../system/private-files.ts";
import { explaining } from "../../tools/builtin/files/files.ts";
import type { Place } from "../../tools/builtin/files/place.ts";
import { describeFile, openSnapshot, refuseIfLarge } from "../../tools/builtin/files/transfer.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import type { FileInfo, Source } from "../../wire/files.ts";
import { admit, type FileScope } from "./access.ts";

/** A draft that has not grown for this long was left by a process that was killed. */
const ABANDONED_MS = 10 * 60_000;
/** The least that a file counts for. */
const FILE_BYTES = 4096;

interface Draft extends Disposable {
  place: Place;
  size: number;
}

const markOf = ({ workspace }: FileScope, { id }: StoredFile): string =>
  join(workspace.uploads.state, "placed", id);

function newDraftPath({ workspace }: FileScope): string {
  const folder = join(workspace.uploads.state, "incoming");
  makePrivateFolder(folder);
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    if (Date.now() - (inspect(path)?.mtimeMs ?? 0) > ABANDONED_MS) rmSync(path, { force: true });
  }
  return join(folder, newId("draft"));
}

/** Disposing of the draft deletes it, unless it has been moved. */
async function writeDraft(scope: FileScope, target: Place, source: Source): Promise<Draft> {
  const { workspace } = scope;
  refuseIfLarge(target.shown, source.size ?? 0);
  if (inspect(target.real)?.isDirectory()) throw new Failure("FILE", `${target.shown} is a folder.`);
  workspace.enter();
  // This refuses early. Each chunk is counted too, because other uploads may be under way.
  await workspace.uploads.reserve(Math.max(source.size ?? 0, FILE_BYTES));
  const real = newDraftPath(scope);
  const draft = {
    place: { ...target, real },
    size: 0,
    [Symbol.dispose]: () => rmSync(real, { force: true }),
  };
  const fd = explaining(target, () => openSync(real, "wx"));
  try {
    for await (const chunk of source.chunks()) {
      draft.size += chunk.length;
      refuseIfLarge(target.shown, draft.size);
      await workspace.uploads.reserve(chunk.length);
      explaining(target, () => writeFileSync(fd, chunk));
    }
    // An upload that has been acknowledged must outlast a power loss.
    await promisify(fsync)(fd);
    return draft;
  } catch (error) {
    draft[Symbol.dispose]();
    throw error;
  } finally {
    closeSync(fd);
  }
}

/** A rename replaces whatever has the name, a link or a FIFO too, and never writes through it. */
function putInPlace({ workspace }: FileScope, draft: Draft, target: Place): void {
  workspace.enter();
  explaining(target, () => {
    makeFolders(dirname(target.real));
    inFolder(dirname(target.real), (folder) =>
      renameSync(draft.place.real, join(folder, basename(target.real))),
    );
  });
}

async function share(scope: FileScope, draft: Draft, file: FileInfo): Promise<StoredFile> {
  const { agent, owner, workspace } = scope;
  using snapshot = openSnapshot(draft.place);
  const entry = { ...file, ...owner, bundle: agent.bundle.key, kind: "upload" as const };
  return await agent.store.files.add(entry, snapshot.chunks(), workspace.uploads.maxBytes);
}

/** All or nothing. It replaces a file of the same path. `isPassing` is for a turn that has no session. */
export async function upload(
  scope: FileScope,
  path: string,
  source: Source,
  { isPassing = false } = {},
): Promise<FileInfo> {
  const { files, bus } = scope.agent.store;
  const target = admit(scope, path, "write");
  using draft = await writeDraft(scope, target, source);
  const file = describeFile(scope.workspace, target.real, draft.size);
  const copy = bus && !isPassing ? await share(scope, draft, file) : undefined;
  try {
    putInPlace(scope, draft, target);
  } catch (error) {
    if (copy) await files.delete(copy.id);
    throw error;
  }
  if (!copy) return file;
  writePrivateFile(markOf(scope, copy), "");
  const uploads = await files.list(copy.sessionId, "upload");
  const earlier = uploads.slice(
    0,
    Math.max(
      0,
      uploads.findIndex(({ id }) => id === copy.id),
    ),
  );
  for (const { id } of earlier.filter((other) => other.path === copy.path)) await files.delete(id);
  return file;
}

/** Brings uploads from other replicas to this disk, each once. Gives a sentence for each that could not come. */
export async function bringUploads(scope: FileScope, copies: StoredFile[]): Promise<string[]> {
  const { files } = scope.agent.store;
  const { ttl = Infinity } = scope.workspace.policies.sandbox;
  const problems: string[] = [];
  for (const copy of copies) {
    try {
      if (Date.now() - copy.createdAt >= ttl) await files.delete(copy.id);
      else if (!inspect(markOf(scope, copy))) await bring(scope, copy);
    } catch (error) {
      problems.push(`The upload ${copy.path} is missing from the workspace. ${describeError(error)}`);
    }
  }
  return problems;
}

async function bring(scope: FileScope, copy: StoredFile): Promise<void> {
  const target = admit(scope, copy.path, "write");
  using draft = await writeDraft(scope, target, scope.agent.store.files.open(copy));
  // Another request has been quicker, and the agent may have changed the file since.
  if (inspect(markOf(scope, copy))) return;
  putInPlace(scope, draft, target);
  writePrivateFile(markOf(scope, copy), "");
}
