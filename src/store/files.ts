// Copies of files, in parts, so that no file is ever held whole.
import { newId } from "../system/ids.ts";
import { freeing } from "../system/streams.ts";
import { Failure } from "../wire/failure.ts";
import type { SentFile, Source } from "../wire/files.ts";
import type { Driver } from "./driver.ts";
import { type Sql, sql } from "./sql.ts";

const PART_BYTES = 256 * 1024;
/** The least that a file counts for. */
const ENTRY_BYTES = 4096;
/** How long a copy stays that belongs to no stored session, or that a killed process left unfinished. */
const LOOSE_MS = 24 * 60 * 60 * 1000;

export interface StoredFile extends SentFile {
  sessionId: string;
  bundle: string;
  kind: "upload" | "sent";
  createdAt: number;
  /** Null if it stays as long as its session. */
  expiresAt: number | null;
}

export type NewFile = Pick<StoredFile, "sessionId" | "bundle" | "kind" | "path" | "size" | "mimeType"> & {
  user: string;
};

export interface FileStore {
  /** All or nothing. Fails with `NO_ROOM` if the user's copies would then take more than `maxBytes`. */
  add(file: NewFile, chunks: ReturnType<Source["chunks"]>, maxBytes: number): Promise<StoredFile>;
  /** Only a file of this user's. */
  get(user: string, id: string): Promise<StoredFile | undefined>;
  ownerOf(id: string): Promise<string | undefined>;
  /** The oldest first. */
  list(sessionId: string, kind: StoredFile["kind"]): Promise<StoredFile[]>;
  /** Reading fails if the file is deleted meanwhile. */
  open(file: StoredFile): Source;
  delete(id: string): Promise<void>;
  /** Deletes expired copies every hour, and not only when a file is added. For a process that stays. */
  keepSwept(): void;
}

export const FILE_COLUMNS: Sql = sql`id, session AS "sessionId", bundle, kind, path, size, mime_type AS "mimeType",
  created_at AS "createdAt", expires_at AS "expiresAt"`;

/** The statements that delete the files whose entries meet a condition. */
export const eraseFiles = (condition: Sql): Sql[] => [
  sql`DELETE FROM ab_files WHERE (session, file) IN (SELECT session, id FROM ab_file_entries WHERE ${condition})`,
  sql`DELETE FROM ab_file_entries WHERE ${condition}`,
];

const gone = ({ path }: { path: string }): Failure =>
  new Failure("FILE_NOT_FOUND", `${path} was deleted while it was being copied.`);

export function fileStore(driver: Driver): FileStore {
  const erase = async (condition: Sql): Promise<void> =>
    void (await driver.transaction(eraseFiles(condition)));
  const eraseExpired = (): Promise<void> => erase(sql`expires_at <= ${Date.now()}`);

  /** The entry is already there, so files that are added together count against each other. */
  async function checkRoom({ user, bundle, size }: NewFile, maxBytes: number): Promise<void> {
    const [row] = await driver.query<{ bytes: number }>(sql`
      SELECT CAST(sum(CASE WHEN size < ${ENTRY_BYTES} THEN ${ENTRY_BYTES} ELSE size END) AS bigint) AS bytes
      FROM ab_file_entries WHERE owner = ${user} AND bundle = ${bundle}`);
    if ((row?.bytes ?? 0) <= maxBytes) return;
    const rule = `the copies of this user's files may take ${maxBytes / 2 ** 20} MiB together (maxDiskMb)`;
    throw new Failure("NO_ROOM", `There is no room for ${size} more bytes: ${rule}. Delete a session first.`);
  }

  async function writeParts(id: string, chunks: ReturnType<Source["chunks"]>): Promise<void> {
    let part = 0;
    for await (const chunk of chunks) {
      for (let start = 0; start < chunk.length; start += PART_BYTES) {
        const insert = sql`
          INSERT INTO ab_files (session, file, part, data)
          SELECT session, id, ${part++}, ${chunk.subarray(start, start + PART_BYTES)}
          FROM ab_file_entries WHERE id = ${id}`;
        await driver.query(insert, { durable: false });
      }
    }
  }

  async function* readParts(file: StoredFile): AsyncGenerator<Uint8Array> {
    for (let part = 0, bytes = 0; bytes < file.size; part++) {
      const [row] = await driver.query<{ data: Uint8Array }>(sql`
        SELECT data FROM ab_files WHERE session = ${file.sessionId} AND file = ${file.id} AND part = ${part}`);
      if (!row) throw gone(file);
      bytes += row.data.length;
      yield row.data;
    }
  }

  return {
    async add(file, chunks, maxBytes) {
      const { user, bundle, sessionId, kind, path, size, mimeType } = file;
      const id = newId("file", 26);
      const now = Date.now();
      await eraseExpired();
      await driver.query(sql`
        INSERT INTO ab_file_entries (id, session, owner, bundle, kind, path, size, mime_type, expires_at)
        VALUES (${id}, ${sessionId}, ${user}, ${bundle}, ${kind}, ${path}, ${size}, ${mimeType}, ${now + LOOSE_MS})`);
      try {
        await checkRoom(file, maxBytes);
        await writeParts(id, chunks);
        const [stored] = await driver.query<StoredFile>(sql`
          UPDATE ab_file_entries SET created_at = ${Date.now()}, expires_at = CASE
            WHEN EXISTS (SELECT 1 FROM ab_sessions WHERE ab_sessions.id = ${sessionId}) THEN NULL ELSE expires_at END
          WHERE id = ${id} RETURNING ${FILE_COLUMNS}`);
        if (!stored) throw gone(file);
        return stored;
      } catch (error) {
        // By their own key, since a part may have been written just after its entry was deleted.
        const parts = sql`DELETE FROM ab_files WHERE session = ${sessionId} AND file = ${id}`;
        await driver.transaction([parts, ...eraseFiles(sql`id = ${id}`)]);
        throw error;
      }
    },

    async get(user, id) {
      const [file] = await driver.query<StoredFile>(sql`
        SELECT ${FILE_COLUMNS} FROM ab_file_entries WHERE id = ${id} AND owner = ${user}
          AND created_at IS NOT NULL AND (expires_at IS NULL OR expires_at > ${Date.now()})`);
      return file;
    },

    async ownerOf(id) {
      const [row] = await driver.query<{ owner: string }>(
        sql`SELECT owner FROM ab_file_entries WHERE id = ${id}`,
      );
      return row?.owner;
    },

    list: (sessionId, kind) =>
      driver.query<StoredFile>(sql`
        SELECT ${FILE_COLUMNS} FROM ab_file_entries
        WHERE session = ${sessionId} AND kind = ${kind} AND created_at IS NOT NULL ORDER BY created_at, id`),

    open: (file) => ({ size: file.size, chunks: () => freeing(readParts(file)) }),

    delete: (id) => erase(sql`id = ${id}`),

    keepSwept() {
      // While the store is down, they wait for the next round.
      setInterval(() => eraseExpired().catch(() => {}), LOOSE_MS / 24).unref();
    },
  };
}
