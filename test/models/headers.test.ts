import { expect, test } from "bun:test";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { secretsIn } from "../../src/system/secrets.ts";
import { failureOf } from "../support/ab.ts";
import { useMocks } from "./harness.ts";

const connect = useMocks();
const HEADERS = "X-Gateway: Bearer made-up-gateway-token\r\n\n  X-Tags:a, b:c";

test.each([
  ["claude-sonnet-5-6", "AB_ANTHROPIC_HEADERS"],
  ["gpt-5.5", "AB_OPENAI_HEADERS"],
  ["openai-compatible/a", "AB_OPENAI_COMPATIBLE_HEADERS"],
  ["ollama/a", "AB_OLLAMA_HEADERS"],
])("%s gets the headers in %s, and no other provider does", async (name, variable) => {
  const [own, other] = [name, "deepseek-flash"].map((model) =>
    connect(model, "Fine.", { [variable]: HEADERS }),
  );
  await Promise.all([own.ask(), other.ask()]);
  expect(Object.fromEntries(own.mock.requests[0].headers)).toMatchObject({
    "x-gateway": "Bearer made-up-gateway-token",
    "x-tags": "a, b:c",
  });
  expect(other.mock.requests[0].headers.has("x-gateway")).toBe(false);
});

test.each([
  ["claude-sonnet-4-6", Anthropic, "ANTHROPIC", (client, body) => client.messages.create(body)],
  ["gpt-5.5", OpenAI, "OPENAI", (client, body) => client.responses.create(body)],
])("%s gets the headers that its vendor's client sends", async (name, Client, prefix, create) => {
  const { ask, mock } = connect(name, "Fine.");
  await ask();
  const [apiKey, baseURL] = [mock.env[`${prefix}_API_KEY`], mock.env[`${prefix}_BASE_URL`]];
  await create(new Client({ apiKey, baseURL, authToken: null }), mock.requests[0].body);
  const [ours, theirs] = mock.requests.map(({ headers }) =>
    Object.fromEntries([...headers].filter(([header]) => !/^(x-stainless|user-agent)/.test(header))),
  );
  expect(ours).toEqual(theirs);
});

test("the operator's betas join those that the request needs", async () => {
  const { ask, mock } = connect("claude-sonnet-5-6", "Fine.", {
    AB_ANTHROPIC_HEADERS: "Anthropic-Beta: mine",
  });
  await ask();
  expect(mock.requests[0].headers.get("anthropic-beta")).toMatch(/^thinking-binding\S+,mine$/);
});

test("a header's value is masked like a key", async () => {
  const env = { AB_OPENAI_HEADERS: HEADERS };
  const { ask } = connect("gpt-5.5", { status: 401, error: "unknown token made-up-gateway-token" }, env);
  expect((await failureOf(ask())).message).toEndWith("unknown token [key]");
  expect(secretsIn(env)).toContain("made-up-gateway-token");
});

test("the headers do not follow a redirect", async () => {
  const elsewhere = connect("gpt-5.5", "Fine.").mock;
  const redirect = { status: 307, headers: { location: `${elsewhere.url}/v1/responses` } };
  const { ask } = connect("gpt-5.5", redirect, { AB_OPENAI_HEADERS: HEADERS });
  expect((await failureOf(ask())).message).toContain("307");
  expect(elsewhere.requests).toEqual([]);
});

test.each([
  ["A: b\nmade-up-token", 'header 2 of AB_OPENAI_HEADERS is not of the form "Name: value"'],
  ["A: “made-up-token”", 'header 1 of AB_OPENAI_HEADERS is not of the form "Name: value"'],
  ["Content-Length: 1", "AB_OPENAI_HEADERS may not set Content-Length"],
])("%j is refused, without showing a value", (AB_OPENAI_HEADERS, message) => {
  expect(() => connect("gpt-5.5", "Unused.", { AB_OPENAI_HEADERS })).toThrow(new Error(message));
});
