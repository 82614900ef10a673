// A file as a response that no browser renders.
import type { Incoming } from "../../http/router.ts";
import { whenAborted } from "../../system/waiting.ts";
import { type FileInfo, nameOf, type Source } from "../../wire/files.ts";
import type { Caller } from "../auth/callers.ts";
import { watchLapse } from "../reading.ts";

/** For a peer that has stopped sending or reading. */
export const STALLED_SECONDS = 60;

/** RFC 6266: a plain name for old clients, and the true one in percent-encoded UTF-8. */
export function dispositionOf(name: string): string {
  const plain = name.replace(/[^\w .,()+=@-]/g, "_");
  const exact = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return `attachment; filename="${plain}"; filename*=UTF-8''${exact}`;
}

/** A page of ours may load scripts and styles from this origin, whatever their disposition. */
const ACTIVE = /html|xml|script|css|wasm/;

/** `held` is disposed of when the response ends, however it does. */
export function download(
  { request, server, caller }: Incoming<Caller>,
  file: FileInfo,
  source: Source,
  held?: Disposable,
): Response {
  const open = new DisposableStack();
  const lapse = open.use(watchLapse(caller));
  open.use(held);
  // The stream of a client that has already gone is never pulled.
  whenAborted(request.signal, () => open.dispose());
  server.timeout(request, STALLED_SECONDS);
  // A direct stream copies each chunk as it is written, so one buffer serves for all of them.
  const direct: Bun.DirectUnderlyingSource = {
    type: "direct",
    async pull(sink) {
      using _open = open;
      for await (const chunk of source.chunks()) {
        if (request.signal.aborted) return;
        lapse.check();
        await sink.write(chunk);
      }
      sink.close();
    },
  };
  return new Response(new ReadableStream(direct as unknown as UnderlyingSource), {
    headers: {
      "content-type": ACTIVE.test(file.mimeType.replace("openxml", ""))
        ? "application/octet-stream"
        : file.mimeType,
      "content-disposition": dispositionOf(nameOf(file)),
      "content-security-policy": "sandbox; default-src 'none'",
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    },
  });
}
