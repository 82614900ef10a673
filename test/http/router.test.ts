import { expect, test } from "bun:test";
import { HttpError } from "../../src/http/error.ts";
import { anyone, createRouter } from "../../src/http/router.ts";
import { Failure } from "../../src/wire/failure.ts";

function requireUser({ headers }) {
  if (!headers.has("x-user")) throw new HttpError(401, "AUTH_REQUIRED", "Who is it?");
  return headers.get("x-user");
}

const logged = [];
const router = createRouter(
  [
    {
      authenticate: requireUser,
      errorBody: ({ code }) => ({ private: code }),
      routes: {
        "/files/:path{.+}": {
          PUT: async ({ caller, params, request }) => ({ caller, ...params, body: await request.text() }),
          DELETE: () => undefined,
        },
      },
    },
    {
      async guard(context, next) {
        await next();
        context.res.headers.set("x-guarded", "yes");
      },
      authenticate: anyone,
      errorBody: ({ code, message }) => ({ code, message }),
      routes: {
        "/fail/:code": { GET: ({ params }) => Promise.reject(new Failure(params.code, "It failed.")) },
        "*": { ALL: () => Promise.reject(new Error("a bug")) },
      },
    },
  ],
  (_, message) => logged.push(message),
);

const ask = (method, path, init) => router(new Request(`http://localhost${path}`, { method, ...init }), {});
const alice = { headers: { "x-user": "alice" } };

test("a handler gets its group's caller, decoded parameters and the unread body", async () => {
  const response = await ask("PUT", "/files/a%20b/c%2525", { ...alice, body: "{ raw" });
  expect(await response.json()).toEqual({ caller: "alice", path: "a b/c%25", body: "{ raw" });
  expect((await ask("DELETE", "/files/a", alice)).status).toBe(204);
});

test.each(["GET", "HEAD", "PUT", "OPTIONS"])(
  "%s is authenticated however the path is spelt",
  async (method) => {
    for (const path of ["/files/a", "/%66iles/a", "/x/../files/a"]) {
      const { status, headers } = await ask(method, path);
      expect([status, headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
    }
  },
);

test("another method is refused in the group's own shape, and never falls to a later route", async () => {
  const response = await ask("POST", "/files/a", alice);
  expect([response.status, response.headers.get("allow")]).toEqual([405, "PUT, DELETE"]);
  expect(await response.json()).toEqual({ private: "METHOD_NOT_ALLOWED" });
});

test("a failure has its code's status, and passes through the guard", async () => {
  for (const [code, status] of Object.entries({ BUSY: 409, MODEL_ERROR: 502, UNHEARD_OF: 500 })) {
    const response = await ask("GET", `/fail/${code}`);
    expect([response.status, response.headers.get("x-guarded")]).toEqual([status, "yes"]);
    expect(await response.json()).toEqual({ code, message: "It failed." });
  }
});

test("a bug's message goes to the log, and not to the caller", async () => {
  const response = await ask("GET", "/other");
  expect([response.status, logged.at(-1)]).toEqual([500, "a bug"]);
  expect(await response.text()).not.toContain("a bug");
});
