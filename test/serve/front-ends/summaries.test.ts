import { Database } from "bun:sqlite";
import { afterAll, expect, test } from "bun:test";
import { join } from "node:path";
import { scratch, tokenFor, until } from "../../support/ab.ts";
import { deployment } from "../../support/socket.ts";
import { post } from "../front-ends-support.ts";
import { PROTOCOLS } from "../protocols.ts";

const DETAIL = "The key of organisation 4711 is wrong";
const setup = deployment(() => ({ status: 401, error: DETAIL }));
const server = await setup.start();
const token = await tokenFor("ada", setup.env);
afterAll(() => Promise.all([server.stop("SIGKILL"), setup.model.stop()]));

test.each(Object.keys(PROTOCOLS))("over %s, only the operator reads a provider's own words", async (name) => {
  expect(await PROTOCOLS[name](server.url, server.token, "Hello")).toContain(DETAIL);
  const answer = await PROTOCOLS[name](server.url, token, "Hello");
  expect(answer).toContain("The model did not answer");
  expect(answer).not.toContain(DETAIL);
});

test("nor does a stored A2A task give them away", async () => {
  const { id } = JSON.parse(await PROTOCOLS.a2a(server.url, token, "Hello")).result;
  for (const [method, params] of [
    ["GetTask", { id }],
    ["ListTasks", {}],
  ]) {
    const body = { jsonrpc: "2.0", id: 1, method, params };
    const answer = await (await post(`${server.url}/a2a`, token, body, { "a2a-version": "1.0" })).text();
    expect(answer).toContain("The model did not answer");
    expect(answer).not.toContain(DETAIL);
  }
});

test("only the operator and the log are told where a failing store is", async () => {
  const file = join(scratch(), "secret-place.db");
  const own = deployment("Hi", { env: { AB_STORE: file } });
  const failing = await own.start();
  const user = await tokenFor("ada", own.env);
  using database = new Database(file);
  database.run("PRAGMA busy_timeout = 5000");
  const files = async (secret) =>
    (
      await fetch(`${failing.url}/sessions/x/files`, { headers: { authorization: `Bearer ${secret}` } })
    ).text();

  database.run("DROP TABLE ab_sessions; DROP TABLE ab_audit");
  const answers = [await files(user)];
  for (const name of ["openai", "mcp", "a2a"])
    answers.push(await PROTOCOLS[name](failing.url, user, "Hello"));
  expect(await files(failing.token)).toContain(file);
  database.run("DROP TABLE ab_tokens");
  answers.push(await files("ab_nobody"));

  expect(answers).toEqual(answers.map(() => expect.stringContaining("cannot reach its storage")));
  expect(answers.join()).not.toContain(file);
  await until(() => failing.stderr().includes("no such table: ab_tokens"));
  await Promise.all([failing.stop("SIGKILL"), own.model.stop()]);
});
