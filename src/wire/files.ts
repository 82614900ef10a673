// Files that pass between a user and the agent.

/** Of one upload, or one sent file. */
export const MAX_FILE_BYTES = 512 * 1024 * 1024;

/** In one message. */
export const MAX_ATTACHMENTS = 20;

export interface FileInfo {
  /** What follows `/sessions/<id>/files/`. */
  path: string;
  size: number;
  /** Going by its name. */
  mimeType: string;
}

/** The store holds a copy of it under this id. */
export interface SentFile extends FileInfo {
  id: string;
}

/** Bytes that are read as they are needed. */
export interface Source {
  /** Absent if it is not known in advance. */
  size?: number;
  /** A chunk lasts only until the next is asked for. */
  chunks(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export const sourceOf = (bytes: Uint8Array): Source => ({ size: bytes.length, chunks: () => [bytes] });

export const nameOf = ({ path }: Pick<FileInfo, "path">): string => path.slice(path.lastIndexOf("/") + 1);

/** A client's folders mean nothing here. */
export const fileName = (given = ""): string => given.split(/[/\\]/).at(-1) || "file";

/** Where a file can be downloaded, relative to the server's address. */
export function downloadPath(sessionId: string, { path, id }: { path: string; id?: string }): string {
  return `sessions/${sessionId}/files/${path.split("/").map(encodeURIComponent).join("/")}${id ? `?id=${id}` : ""}`;
}

/** `url` is relative to the server's address, and needs the token. */
export type Download = SentFile & { url: string };

export function downloadOf(sessionId: string, file: SentFile): Download {
  const { id, path, size, mimeType } = file;
  return { id, path, size, mimeType, url: downloadPath(sessionId, file) };
}

/** For a user who can see the agent's folders. */
export const describeSent = ({ file, location }: { file: FileInfo; location: string }): string =>
  `The agent sent you a file: ${location} (${file.size} bytes)`;
