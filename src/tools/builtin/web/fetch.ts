import { Type } from "@sinclair/typebox";
import { readAtMost } from "../../../system/streams.ts";
import { errorResult, type ToolResult, textResult } from "../../../wire/content.ts";
import { closed } from "../../../wire/schema.ts";
import { imageType } from "../../images.ts";
import type { Tool } from "../../tool.ts";
import { defineBuiltin } from "../define.ts";
import { isBinary } from "../files/lines.ts";
import { assessUrl, parseUrl } from "./url.ts";

const DEADLINE_MS = 30_000;
const MAX_BYTES = 4 * 1024 * 1024;
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

/** As in a browser, a charset with no standard name, such as MySQL's `utf8mb4`, is ignored. */
function decoderFor(contentType: string): TextDecoder {
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1]);
  } catch {
    return new TextDecoder();
  }
}

async function present(response: Response): Promise<ToolResult> {
  const { bytes, isWhole } = await readAtMost(response.body, MAX_BYTES);
  const mimeType = imageType(bytes);
  if (mimeType && response.ok) {
    return { content: [{ type: "image", mimeType, data: bytes.toString("base64") }] };
  }
  const type = response.headers.get("content-type") ?? "unknown type";
  if (isBinary(bytes)) return errorResult(`The answer (HTTP ${response.status}, ${type}) is not text.`);
  const body = decoderFor(type).decode(bytes);
  const text =
    (/html/i.test(type) ? (await import("./html-text.ts")).htmlToText(body) : body) || "[The page is empty.]";
  const whole = isWhole ? text : `${text}\n[Only the first ${MAX_BYTES} bytes were fetched.]`;
  return response.ok ? textResult(whole) : errorResult(`HTTP ${response.status}\n${whole}`);
}

/** Rules and people approve a host, so only a redirect that stays on it, and is no less secure, is followed. */
function staysOnHost(from: URL, to: URL): boolean {
  const site = (url: URL): string => url.host.replace(/^www\./, "");
  return site(to) === site(from) && [from.protocol, "https:"].includes(to.protocol);
}

export function fetchTool(allowed: string[]): Tool {
  return defineBuiltin({
    name: "fetch",
    description: "Get a public web page as text, or an image. It sends a GET request, with no credentials.",
    input: closed({ url: Type.String({ maxLength: 8192, description: "An http or https URL" }) }),
    parallel: true,
    assess: ({ url }) => assessUrl(url),
    async run(input, context) {
      const { download } = await import("./download.ts");
      const signal = AbortSignal.any([context.signal, AbortSignal.timeout(DEADLINE_MS)]);
      let url = parseUrl(input.url);
      for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
        const response = await download(url, { allowed, signal });
        const location = REDIRECTS.includes(response.status) && response.headers.get("location");
        if (!location) return present(response);
        await response.body?.cancel();
        const next = parseUrl(location, url);
        if (!staysOnHost(url, next)) {
          return errorResult(`It redirects to another site, which was not fetched: ${next}`);
        }
        url = next;
      }
      return errorResult(`It redirects more than ${MAX_REDIRECTS} times.`);
    },
  });
}
