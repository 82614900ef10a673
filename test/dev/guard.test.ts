import { afterAll, describe, expect, test } from "bun:test";
import { refusal, startDev } from "../support/dev.ts";
import { connect } from "../support/socket.ts";

const dev = await startDev();
const cookie = (await fetch(dev.pageUrl(), { redirect: "manual" })).headers.get("set-cookie").split(";")[0];
afterAll(() => dev.stop());

const status = (headers) => refusal(dev.request("GET", "/api/project/status", undefined, headers));
const invoke = (body, headers) =>
  dev.request("POST", "/api/routes/invocations", body, { ...dev.auth, ...headers });

describe("the session guard", () => {
  test("the server listens on loopback", () => {
    expect(dev.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  });

  const id = "hs_0000000000000000";
  test.each([
    ...["/api/project/status", "/api/project/events", "/api/project/bundle", "/api/chat", "/api/nothing"],
    ...["/api/routes/manifest", "/api/routes/invocations", "/api/routes/invocations/x/stream"],
    ...["/api/sessions", `/api/sessions/${id}`, `/api/sessions/${id}/stream`, `/api/sessions/${id}/input`],
    ...["/api/runtime/runs", "/api/mcp/launches", "/api/mcp/sessions", "/api/mcp/apps/x/result"],
    ...["/api/trace", "/api/trace/stream", "/api/logs/replay", "/api/logs/stream"],
  ])("%s needs the token: 403 AB8004", async (path) => {
    for (const method of ["GET", "POST", "DELETE"]) {
      for (const headers of [{}, { "x-agent-bundle-session": "ab_wrong" }]) {
        expect(await refusal(dev.request(method, path, undefined, headers))).toEqual([403, "AB8004"]);
      }
    }
  });

  test("the printed address trades its token for an HttpOnly, SameSite=Strict cookie", async () => {
    const { status, headers } = await fetch(dev.pageUrl("/trace?correlation=a"), { redirect: "manual" });
    expect(status).toBe(303);
    expect(headers.get("location")).toBe(`${dev.url}/trace?correlation=a`);
    expect(headers.get("set-cookie")).toMatch(/; HttpOnly; SameSite=Strict$/);
  });

  test("no page hands the token to a caller who lacks it", async () => {
    for (const path of ["/", "/?token=", "/?token=ab_wrong"]) {
      const response = await fetch(dev.url + path, { redirect: "manual" });
      expect(response.headers.get("set-cookie")).toBeNull();
      expect(await response.text()).not.toContain(dev.token);
    }
  });

  test("the cookie serves only a request that is same-origin", async () => {
    expect(await status({ cookie, origin: dev.url })).toEqual([200, undefined]);
    expect(await status({ cookie, "sec-fetch-site": "same-origin" })).toEqual([200, undefined]);
    expect(await status({ cookie, "sec-fetch-site": "same-site" })).toEqual([403, "AB8003"]);
    expect(await status({ cookie })).toEqual([403, "AB8003"]);
  });

  test("a foreign Origin is refused even with the token, another loopback port included: 403 AB8003", async () => {
    for (const origin of [
      "https://example.test",
      "http://127.0.0.1:1",
      "null",
      dev.url.replace("http", "https"),
    ]) {
      expect(await status({ ...dev.auth, origin })).toEqual([403, "AB8003"]);
    }
  });

  test("Host must be a loopback name with this port: 400 AB8008", async () => {
    const { port } = new URL(dev.url);
    expect(await status({ ...dev.auth, host: `localhost:${port}` })).toEqual([200, undefined]);
    for (const host of [
      `example.test:${port}`,
      "127.0.0.1:1",
      "127.0.0.1",
      `127.0.0.1.example.test:${port}`,
    ]) {
      expect(await status({ ...dev.auth, host })).toEqual([400, "AB8008"]);
      expect(await refusal(dev.request("GET", `/?token=${dev.token}`, undefined, { host }))).toEqual([
        400,
        "AB8008",
      ]);
    }
  });

  test("the chat socket opens on the cookie alone, and for no other origin", async () => {
    const open = (origin) => connect({ url: dev.url }, { path: "/api/chat", headers: { cookie, origin } });
    expect((await (await open(dev.url)).request("ping")).type).toBe("pong");
    await expect(open("http://127.0.0.1:1")).rejects.toBeDefined();
  });
});

describe("any route", () => {
  test("a body that is not JSON: 400 AB8001", async () => {
    expect(await refusal(invoke("{"))).toEqual([400, "AB8001"]);
  });

  test("a body of another media type: 415 AB8009", async () => {
    expect(await refusal(invoke("{}", { "content-type": "text/plain" }))).toEqual([415, "AB8009"]);
  });

  test("a body over 64 KiB: 413 AB8010", async () => {
    const sized = (bytes) => JSON.stringify({ routeId: "tool:none/none" }).padEnd(bytes);
    expect(await refusal(invoke(sized(65_536)))).toEqual([404, "AB8231"]);
    expect(await refusal(invoke(sized(65_537)))).toEqual([413, "AB8010"]);
  });

  test("an unknown path or method: 404 and 405 AB8007", async () => {
    expect(await refusal(dev.get("/api/nothing"))).toEqual([404, "AB8007"]);
    expect(await refusal(dev.get("/nothing"))).toEqual([404, "AB8007"]);
    expect(await refusal(dev.delete("/api/trace"))).toEqual([405, "AB8007"]);
  });

  test("a refusal names the key that is wrong", async () => {
    const { body } = await invoke({ routeId: "agent:main", imput: {} });
    expect(body).toEqual({
      diagnostic: { code: "AB8237", message: 'Unknown key "imput"; did you mean "input"?' },
    });
  });
});

test("a stream comes over a WebSocket too, but not to another origin's page", async () => {
  function firstOf(headers) {
    const socket = new WebSocket(`${dev.url.replace("http", "ws")}/api/logs/stream`, { headers });
    return new Promise((resolve) => {
      socket.onmessage = ({ data }) => resolve(JSON.parse(data.split("\n")[0]).sequence);
      socket.onclose = () => resolve("refused");
    }).finally(() => socket.close());
  }

  expect(await firstOf(dev.auth)).toBe(1);
  expect(await firstOf({})).toBe("refused");
  expect(await firstOf({ ...dev.auth, origin: "http://127.0.0.1:1" })).toBe("refused");
});
