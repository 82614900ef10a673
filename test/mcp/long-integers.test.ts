import { expect, test } from "bun:test";
import { join } from "node:path";
import { scratch } from "../support/ab.ts";
import { closeAfterEach, countingServer, listen, remote, SCRIPTED, setUp, stdio } from "./support.ts";

closeAfterEach();

const ID = "1234567890123456789";
const DATA = `{"id":${ID},"safe":9007199254740991,"ratio":0.1234567890123456,"name":"é ${ID}"}`;
const SHOWN = DATA.replace(ID, `"${ID}"`);

/** JavaScript cannot write such a number, so it is put into the server's output afterwards. */
const overStdio = () => {
  const script = `#!/bin/sh\n"${process.execPath}" "${SCRIPTED}" '{}' | while read -r line; do
    printf '%s\\n' "$line" | sed 's/"DATA"/${DATA}/'; done\n`;
  return stdio("s", join(scratch({ server: script }), "server"));
};

test("a long integer reaches the model with all its digits, and once, over stdio", async () => {
  const { call } = setUp([overStdio()]);
  const give = (content) => call("mcp__s__give", { result: { content, structuredContent: "DATA" } });
  expect(await give([])).toBe(SHOWN);
  expect(await give([{ type: "text", text: DATA }])).toBe(DATA);
});

test.each([
  ["application/json", (json) => json.replace(",", ",\n")],
  ["text/event-stream", (json) => `: ping\r\n\r\nevent: message\r\ndata: ${json}\r\n\r\n`],
])("and as %s, in pieces", async (type, frame) => {
  const { handle } = countingServer();
  const server = listen(async (request) => {
    const { id, method } = request.method === "POST" ? await request.clone().json() : {};
    if (method !== "tools/call") return handle(request);
    const json = `{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":${DATA}}}`;
    async function* pieces() {
      for (const byte of Buffer.from(frame(json)))
        yield await new Promise((done) => setImmediate(done, Uint8Array.of(byte)));
    }
    return new Response(pieces(), { headers: { "content-type": type } });
  });
  expect(await setUp([remote("s", server.url)]).call("mcp__s__count")).toBe(SHOWN);
});
