import { afterAll, expect, test } from "bun:test";
import { runAb } from "../../support/ab.ts";
import { deployment } from "../../support/socket.ts";
import { post } from "../front-ends-support.ts";
import { PROTOCOLS } from "../protocols.ts";

const DETAIL = "The key of organisation 4711 is wrong";
const setup = deployment(() => ({ status: 401, error: DETAIL }));
const server = await setup.start();
const token = (await runAb(["token", "create", "ada"], { env: setup.env })).stdout.trim();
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
