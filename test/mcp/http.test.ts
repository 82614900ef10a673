import { expect, test } from "bun:test";
import { RESTARTED } from "../../src/tools/mcp/restarts.ts";
import { closeAfterEach, countingServer, listen, remote, setUp } from "./support.ts";

closeAfterEach();

const methodOf = async (request) => request.method === "POST" && (await request.clone().json()).method;

test("after a restart and a 404, each waiting call runs exactly once, on one new session", async () => {
  const counter = countingServer();
  const { call, sent } = setUp([remote("c", listen(counter.handle).url)]);
  expect(await call("mcp__c__count")).toBe("1");
  counter.restart();
  const counts = await Promise.all([1, 2, 3].map(() => call("mcp__c__count")));
  expect(counts.flatMap((text) => text.split("\n")).sort()).toEqual(["2", "3", "4", RESTARTED]);
  expect(sent("initialize")).toHaveLength(2);
});

test.each([
  ["HTTP 502: upstream gone", () => new Response("upstream gone", { status: 502 })],
  ["may have run", () => new Response(": bye\n\n", { headers: { "content-type": "text/event-stream" } })],
])("a call that ran and then failed with %s is not repeated", async (message, fault) => {
  const counter = countingServer();
  const { url } = listen(async (request) => {
    const isCall = (await methodOf(request)) === "tools/call";
    const response = await counter.handle(request);
    return isCall ? fault() : response;
  });
  await expect(setUp([remote("c", url)]).call("mcp__c__count")).rejects.toThrow(message);
  expect(counter.state.count).toBe(1);
});

test("no request goes on an idle connection, which the server may be closing at that moment", async () => {
  const { handle } = countingServer();
  const ports = [];
  const { url } = listen((request, server) => ports.push(server.requestIP(request).port) && handle(request));
  const { call } = setUp([remote("c", url)]);
  for (const count of ["1", "2", "3"]) expect(await call("mcp__c__count")).toBe(count);
  expect([...new Set(ports)]).toEqual(ports);
});

test("a server that answers server/discover with a 500 is still reached", async () => {
  const { handle } = countingServer();
  const { url } = listen(async (request) =>
    (await methodOf(request)) === "server/discover" ? new Response("oops", { status: 500 }) : handle(request),
  );
  expect(await setUp([remote("c", url)]).call("mcp__c__count")).toBe("1");
});

test("headers are expanded, and an unset variable is named before anything is sent", async () => {
  const { handle } = countingServer();
  const seen = new Set();
  const { url } = listen((request) => seen.add(request.headers.get("authorization")) && handle(request));
  const server = remote("c", url, { headers: { Authorization: "Bearer ${T}" } });
  const { failures } = await setUp([server]).mcp.load();
  expect([failures[0].message, seen.size]).toEqual([
    expect.stringContaining("the variable T, which is not set"),
    0,
  ]);
  await setUp([server], { env: { T: "made-up" } }).call("mcp__c__count");
  expect([...seen]).toEqual(["Bearer made-up"]);
});

test("headers do not follow a redirect to another origin", async () => {
  let visits = 0;
  const other = listen(() => new Response(String(++visits)));
  const { url } = listen(() => Response.redirect(other.url, 307));
  const { failures } = await setUp([remote("c", url, { headers: { "X-Key": "made-up" } })]).mcp.load();
  expect([failures[0].message, visits]).toEqual([expect.stringContaining("HTTP 307"), 0]);
});

test.each([
  [
    { Authorization: "Bearer ${T}" },
    "top-secret",
    'HTTP 401: bad Bearer ${T} for /?key=${T}\nCheck its "headers"',
  ],
  [{ "X-Key": "${T}" }, "top-secret\nmore", 'its header "X-Key" holds a character'],
  [{}, "top-secret", "it needs a login (HTTP 401)\nRun `ab mcp login c`"],
])("a refusal says what to do and shows no secret (%#)", async (headers, T, expected) => {
  const { url } = listen(
    (request) =>
      new Response(`bad ${request.headers.get("authorization")} for /${new URL(request.url).search}`, {
        status: 401,
      }),
  );
  const { failures } = await setUp([remote("c", `${url}?key=\${T}`, { headers })], { env: { T } }).mcp.load();
  expect(failures[0].message).toContain(expected);
  expect(failures[0].message).not.toContain("top-secret");
});

test("a server that has gone is reported, and its tools stay on offer", async () => {
  const server = listen(countingServer().handle);
  const { mcp, call } = setUp([remote("c", server.url)]);
  await call("mcp__c__count");
  const { tools } = await mcp.load();
  await server.stop(true);
  await expect(call("mcp__c__count")).rejects.toThrow(/connect/i);
  expect(await mcp.load()).toMatchObject({ tools, failures: [{ server: "c" }] });
});

test("a web page in place of a server is not quoted", async () => {
  const { url } = listen(
    () => new Response("<html>Welcome</html>", { headers: { "content-type": "text/html" } }),
  );
  const { failures } = await setUp([remote("c", url)]).mcp.load();
  expect(failures[0].message).toEndWith("Unexpected content type: text/html");
});
