import { afterAll, expect, test } from "bun:test";
import { readJson } from "../../src/http/body.ts";
import { bearerToken, parseHost } from "../../src/http/guards.ts";
import { ndjsonResponse, sseFrame, sseResponse } from "../../src/http/stream.ts";
import { isLoopback } from "../../src/system/host-list.ts";
import { isSecret } from "../../src/system/ids.ts";
import { until } from "../support/ab.ts";

let released = false;
const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  routes: {
    "/json": (request) =>
      readJson(request, 16).then(
        Response.json,
        (error) => new Response(error.code, { status: error.status }),
      ),
    "/sse": (request, server) => sseResponse(server, request, frames()),
    "/endless": (request, server) => ndjsonResponse(server, request, endless()),
  },
});
afterAll(() => server.stop(true));

async function* frames() {
  yield "";
  yield sseFrame({ text: "a\nb" }, { event: "state", id: 1 });
}

async function* endless() {
  try {
    while (true) yield `${"x".repeat(65_535)}\n`;
  } finally {
    released = true;
  }
}

test("only names that always mean this machine are loopback", () => {
  expect(["localhost", "127.0.0.1", "127.9.0.1", "[::1]", "::ffff:127.0.0.1"].every(isLoopback)).toBe(true);
  expect(["localhost.example", "127.0.0.1.example", "0.0.0.0", "::", ""].some(isLoopback)).toBe(false);
});

test("a Host header cannot hide one name behind another", () => {
  expect(parseHost("LocalHost:80")?.hostname).toBe("localhost");
  for (const header of ["example.test@localhost", "localhost/x", "", null])
    expect(parseHost(header)).toBeUndefined();
});

test("a bearer token is read and compared whole", () => {
  const token = bearerToken(new Request(server.url, { headers: { authorization: "bearer abc" } }));
  expect([isSecret(token, "abc"), isSecret(token, "abcd"), isSecret(undefined, "")]).toEqual([
    true,
    false,
    false,
  ]);
});

test("a body is refused when it is too large, with or without a declared length, or not JSON", async () => {
  const post = async (body) => (await fetch(`${server.url}json`, { method: "POST", body })).text();
  const chunked = async function* (text) {
    yield text.slice(0, 3);
    await Bun.sleep(1);
    yield text.slice(3);
  };
  expect(await post(chunked('{"a":"é"}'))).toBe('{"a":"é"}');
  expect(await post("x".repeat(17))).toBe("TOO_LARGE");
  expect(await post(chunked("x".repeat(17)))).toBe("TOO_LARGE");
  expect(await post("{")).toBe("INVALID_JSON");
});

test("text cannot break out of a server-sent event", async () => {
  const response = await fetch(`${server.url}sse`);
  expect(await response.text()).toBe('id: 1\nevent: state\ndata: {"text":"a\\nb"}\n\n');
});

test("a reader that leaves releases the source", async () => {
  const leave = new AbortController();
  await (await fetch(`${server.url}endless`, { signal: leave.signal })).body.getReader().read();
  leave.abort();
  expect(await until(() => released)).toBe(true);
});
