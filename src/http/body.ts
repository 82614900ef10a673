import { readAtMost } from "../system/streams.ts";
import { tryParse } from "../wire/json.ts";
import { HttpError } from "./error.ts";

/** Stops reading as soon as the limit is passed. Fails with `TOO_LARGE` (413) or `INVALID_JSON` (400). */
export async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const value = tryParse(new TextDecoder().decode(await readBody(request, maxBytes)));
  if (value === undefined) throw new HttpError(400, "INVALID_JSON", "The body is not JSON.");
  return value;
}

export async function readBody(request: Request, maxBytes: number): Promise<Uint8Array<ArrayBuffer>> {
  const tooLarge = (): HttpError =>
    new HttpError(413, "TOO_LARGE", `The body is larger than ${maxBytes} bytes.`);
  const declared = request.headers.get("content-length");
  if (Number(declared) > maxBytes) throw tooLarge();
  if (declared !== null) return request.bytes();

  const { bytes, isWhole } = await readAtMost(request.body, maxBytes);
  if (!isWhole) throw tooLarge();
  return bytes;
}
