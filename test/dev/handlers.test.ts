// What cannot be provoked from outside the process, and the logic that stands alone.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import * as fc from "fast-check";
import { logsApi, traceApi } from "../../src/dev/api/feeds.ts";
import { WorkbenchGuard } from "../../src/dev/api/guard.ts";
import { receiptsApi } from "../../src/dev/api/receipts.ts";
import { areaGroup } from "../../src/dev/api/router.ts";
import { sessionsApi } from "../../src/dev/api/sessions.ts";
import { serveFrame } from "../../src/dev/mcp/app-frame.ts";
import { HostSessions } from "../../src/dev/terminals/host-sessions.ts";
import { Logs } from "../../src/dev/trace/logs.ts";
import { SafeText } from "../../src/dev/trace/safe-text.ts";
import { Trace } from "../../src/dev/trace/trace.ts";
import { anyone, createRouter } from "../../src/http/router.ts";
import { routeHref, routeIdAt } from "../../src/wire/dev/addresses.ts";
import { DEV_ERRORS } from "../../src/wire/dev/errors.ts";
import { ROOT } from "../support/ab.ts";
import { receipt } from "../support/dev.ts";

const LAUNCH = { host: "claude", cols: 80, rows: 24 };
const newTrace = () => new Trace(new SafeText("/work/project"));

async function ask(area, path, { body, peer = "127.0.0.1", log = () => {} } = {}) {
  const request = new Request(`http://127.0.0.1${path}`, {
    method: body ? "POST" : "GET",
    headers: { host: "127.0.0.1", "content-type": "application/json", authorization: "Bearer token" },
    body: body && JSON.stringify(body),
  });
  const server = { port: 80, timeout() {}, requestIP: () => ({ address: peer }) };
  const response = await createRouter([areaGroup(area, anyone)], log)(request, server);
  return [response.status, response.ok ? undefined : (await response.json()).diagnostic.code];
}

describe("at the handler", () => {
  const released = [];
  const launcher = {
    availability: (host) => ({ host, launchable: true }),
    prepare: async (host) => ({ release: () => released.push(host) }),
  };

  test("AB8260: no pseudo-terminal is available", async () => {
    const sessions = new HostSessions(launcher, () => undefined, newTrace());
    expect(await ask(sessionsApi(sessions), "/api/sessions", { body: LAUNCH })).toEqual([503, "AB8260"]);
    expect(sessions.list().hosts[0]).toMatchObject({
      launchable: false,
      reason: expect.stringContaining("node-pty"),
    });
  });

  test("AB8263: the process cannot be spawned, and its install is let go", async () => {
    const fail = () => {
      throw new Error("out of terminals");
    };
    const sessions = new HostSessions(launcher, () => fail, newTrace());
    expect(await ask(sessionsApi(sessions), "/api/sessions", { body: LAUNCH })).toEqual([409, "AB8263"]);
    expect([released, sessions.list().sessions]).toEqual([["claude"], []]);
  });

  test("AB8265: the host session service is closed", async () => {
    const sessions = new HostSessions(launcher, () => undefined, newTrace());
    await sessions.close();
    for (const [path, body] of [[""], ["", LAUNCH], ["/hs_0123456789abcdef"]]) {
      expect(await ask(sessionsApi(sessions), `/api/sessions${path}`, { body })).toEqual([503, "AB8265"]);
    }
  });

  test("a closed trace is 503 AB8242, and a closed log 503 AB8093", async () => {
    const trace = newTrace();
    const { records } = new Logs(new SafeText("/work/project"), trace);
    trace.entries.close();
    records.close();
    for (const path of ["/api/trace", "/api/trace/stream"]) {
      expect(await ask(traceApi(trace.entries), path)).toEqual([503, "AB8242"]);
    }
    for (const path of ["/api/logs/replay", "/api/logs/stream"]) {
      expect(await ask(logsApi(records), path)).toEqual([503, "AB8093"]);
    }
  });

  test("a receipt from a peer that is not loopback: 403 AB8247", async () => {
    const area = receiptsApi("token", { trace: newTrace(), project: {} });
    const from = (peer) => ask(area, "/api/trace/receipts", { body: receipt(), peer });
    expect([await from("192.0.2.1"), await from("::1")]).toEqual([
      [403, "AB8247"],
      [204, undefined],
    ]);
  });

  test("a fault of ours is 500 AB8007, and its cause goes to the log", async () => {
    const logged = [];
    const area = { routes: { "/api/fault": { GET: () => Promise.reject(new Error("a bug")) } } };
    expect(await ask(area, "/api/fault", { log: (_, message) => logged.push(message) })).toEqual([
      500,
      "AB8007",
    ]);
    expect(logged).toEqual(["a bug"]);
  });

  test("the browser's ticket works once", () => {
    const guard = new WorkbenchGuard();
    const address = `http://127.0.0.1:1/?token=${guard.issueTicket()}`;
    expect(guard.trade(new URL(address)).headers.get("set-cookie")).toContain(guard.token);
    expect(() => guard.trade(new URL(address))).toThrow("Open the address");
  });

  test("an App's CSP takes the origins that it declares, and nothing that is no origin", async () => {
    const connectDomains = [
      "https://api.example.test",
      "*",
      "https://a.test; script-src *",
      "'unsafe-eval'",
      7,
    ];
    const frame = serveFrame(
      "<p>",
      { connectDomains, resourceDomains: ["https://*.example.test"] },
      "http://127.0.0.1:1",
    );
    const policy = (await fetch(frame.attributes.src)).headers.get("content-security-policy").split("; ");
    frame.stop();
    expect(policy).toContain("connect-src https://api.example.test");
    expect(policy.filter((line) => line.startsWith("script-src"))).toEqual([
      "script-src 'unsafe-inline' https://*.example.test",
    ]);
  });
});

describe("safe text", () => {
  const safe = new SafeText("/work/my project", ["known-secret", "true"]);

  test.each([
    ["at /work/my project/tools/a.ts:3", "at <project>/tools/a.ts:3"],
    ["/work/my project/.agent-bundle/epochs/ep_1/tools/a.ts", "<project>/tools/a.ts"],
    ["open '/etc/ssl/x.pem' or file:///home/a or C:\\Users\\a", "open '<path>' or <path> or <path>"],
    ["API_KEY=abcdef123 password: hunter22", "API_KEY=[redacted] password: [redacted]"],
    ["postgres://ada:pw@db/main sk-abcdefghijklmnop", "postgres://[redacted]@db/main [redacted]"],
    ["known-\u001b[1msecret", "[redacted]"],
  ])("%j becomes %j", (text, cleaned) => expect(safe.clean(text, 240)).toBe(cleaned));

  test.each([
    "tools/call echo is true",
    "tool:bundle/a/b",
    "https://example.test/a/b",
    "技能/报告/a.md",
    "3 / 4, ./a/b, /exit",
  ])("%j stays", (text) => expect(safe.clean(text, 240)).toBe(text));

  test("whatever surrounds a secret, it is gone, and the text is short and has no control character", () => {
    const noise = fc.string({ unit: "binary-ascii", maxLength: 80 });
    const property = fc.property(noise, noise, (before, after) => {
      const cleaned = safe.clean(`${before}known-secret${after}`, 60);
      return cleaned.length <= 60 && !/known-sec|[^\P{Cc}\n\t]/u.test(cleaned);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

test("a route's address leads back to its id", () => {
  const name = fc
    .string({ unit: "grapheme", minLength: 1 })
    .filter((text) => !/(^|\/)\.\.?(\/|$)/.test(text));
  const property = fc.property(name, (text) => {
    const routeId = `resource:server/${text}`;
    return routeIdAt(new URL(routeHref(routeId, { session: "s" }), "http://127.0.0.1").pathname) === routeId;
  });
  fc.assert(property, { seed: 1 });
});

test("docs/reference/dev-server.md lists every AB8xxx code with its status, and no other", async () => {
  const page = await Bun.file(join(ROOT, "docs/reference/dev-server.md")).text();
  const rows = [...page.matchAll(/^\| `(AB8\d+)` +\| (\d+) /gm)].map(
    ([, code, status]) => `${code} ${status}`,
  );
  expect(rows.sort()).toEqual(
    Object.values(DEV_ERRORS)
      .map((pair) => pair.join(" "))
      .sort(),
  );
});
