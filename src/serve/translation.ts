// What more than one protocol says in the same way.
import type { ResolvedBundle } from "../bundle/types.ts";
import { idOf } from "../sessions/registry.ts";
import { vetImage } from "../tools/images.ts";

import type { Attachment, ImagePart } from "../wire/content.ts";
import { Failure } from "../wire/failure.ts";
import { fileName, type Source } from "../wire/files.ts";

export interface Identity {
  id: string;
  name: string;
  description: string;
  version: string;
}

export function identityOf(bundle: ResolvedBundle): Identity {
  const { manifest } = bundle;
  const id = idOf(bundle);
  const name = manifest.name ?? id;
  return { id, name, description: manifest.description ?? `The agent "${name}".`, version: manifest.version };
}

/** A client's image, given in base64. One that a provider would refuse must not get into a history. */
export function imagePart(data: string): ImagePart {
  const image = vetImage({ type: "image", mimeType: "", data: Buffer.from(data, "base64").toBase64() });
  if ("problem" in image) throw new Failure("INVALID_IMAGE", `The image cannot be used: ${image.problem}.`);
  return image;
}

/** Undefined for anything else, of which `Buffer` would make other bytes without a word. */
export function decodeBase64(text: string): Uint8Array | undefined {
  try {
    return Uint8Array.fromBase64(text);
  } catch {
    return undefined;
  }
}

/** A file that a client has sent within its message. */
export function attachmentOf(name: string | undefined, source: Source): Attachment {
  return { type: "attachment", path: fileName(name), source };
}

/** Added to an answer, because the model cannot be relied on to say it. */
export function denialNote(tools: Set<string>): string {
  if (tools.size === 0) return "";
  return `\n\n[Denied: ${[...tools].join(", ")} needed approval, which this client cannot be asked for.]`;
}
