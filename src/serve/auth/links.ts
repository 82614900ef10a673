// A click in a chat front end carries no token. So the link to a sent file has a key, which is good for that file alone.
import { HttpError } from "../../http/error.ts";
import type { Store, ValueKey } from "../../store/types.ts";
import { sha256 } from "../../system/ids.ts";
import type { Caller } from "./callers.ts";

interface Link {
  /** The token that the file was asked for with. */
  tokenId?: string;
}

const rowOf = (user: string, fileId: string, key: string): ValueKey => ({
  user,
  bundle: "",
  kind: "link",
  name: sha256(fileId + key),
});

/** The link lasts as long as the file, unless the caller's token is revoked. */
export async function grantLink(store: Store, caller: Caller, fileId: string, key: string): Promise<void> {
  const { user, credential } = caller;
  const expiresAt = (await store.files.get(user, fileId))?.expiresAt;
  const link: Link = { tokenId: credential?.tokenId };
  if (expiresAt) await store.values.set(rowOf(user, fileId, key), link, { expiresAt });
}

/** For `/v1/files/<id>/content` only. Gives nothing if the request has no key. */
export async function linkHolder(
  { files, values, tokens }: Store,
  request: Request,
): Promise<Caller | undefined> {
  const { pathname, searchParams } = new URL(request.url);
  const key = searchParams.get("key");
  if (key === null) return undefined;
  const fileId = pathname.split("/").at(-2) ?? "";
  const user = await files.ownerOf(fileId);
  const link = user && (await values.get<Link>(rowOf(user, fileId, key)))?.value;
  if (link && (await tokens.revoked(link.tokenId ? [link.tokenId] : [])).length === 0) return { user };
  throw new HttpError(404, "FILE_NOT_FOUND", "This link has expired, or is wrong. Ask for the file again.");
}
