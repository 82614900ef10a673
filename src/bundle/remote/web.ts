// An archive on a web server.
import { Failure } from "../../wire/failure.ts";
import { receive } from "../archive/receive.ts";
import type { WebAddress } from "./address.ts";
import { basic, send, statusOf } from "./request.ts";
import type { Version } from "./version.ts";

/** Undefined if the server still has the version whose ETag is `known`. */
export async function findOnWeb(
  { url, login, shown, pin }: WebAddress,
  known?: string,
): Promise<Version | undefined> {
  const headers = known ? { "if-none-match": known } : undefined;
  const response = await send(url, { headers, authorization: login && basic(login) });
  if (known && response.status === 304) return undefined;
  if (response.status !== 200) {
    const needsLogin = response.status === 401 && !login;
    throw new Failure(
      "DOWNLOAD_FAILED",
      `${shown} cannot be fetched: the server answers ${statusOf(response)}`,
      {
        hint: needsLogin ? "Put the login into the address: https://USER:PASSWORD@HOST/PATH." : undefined,
      },
    );
  }
  const size = Number(response.headers.get("content-length")) || undefined;
  return {
    revision: response.headers.get("etag") ?? undefined,
    download: () => receive(response.body, { name: shown, sha256: pin, size }),
  };
}
