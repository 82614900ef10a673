import { expect, test } from "bun:test";
import { openModel } from "../../src/models/open.ts";
import { useMocks } from "./harness.ts";

const connect = useMocks();

test.each([
  ["claude-sonnet-4-20250514", "anthropic/claude-sonnet-4-20250514", "anthropic", "anthropic"],
  ["gpt-5.5", "openai/gpt-5.5", "responses", "openai"],
  ["o3", "openai/o3", "responses", "openai"],
  ["gemini-3-pro", "gemini/gemini-3-pro", "chat", "gemini"],
  ["deepseek-flash", "deepseek/deepseek-flash", "chat", "deepseek"],
  ["mistral/mistral-large-4", "mistral/mistral-large-4", "chat", "mistral"],
  ["groq/openai/gpt-oss-20b", "groq/openai/gpt-oss-20b", "chat", "groq"],
  ["grok-4.7", "xai/grok-4.7", "responses", "xai"],
  ["openrouter/qwen/qwen3", "openrouter/qwen/qwen3", "chat", "openrouter"],
  ["openai-compatible/local", "openai-compatible/local", "chat", "openai_compatible"],
])("%s is %s, and gets its own provider's key", async (name, id, format, owner) => {
  const { model, ask, mock } = connect(name, "Fine.");
  await ask();
  expect(model.id).toBe(id);
  expect(mock.requests).toMatchObject([{ format, model: id.slice(id.indexOf("/") + 1) }]);
  expect(mock.requests[0].headers.get("authorization")).toBe(`Bearer made-up-${owner}-key`);
});

test.each(["ollama/qwen3:8b", "openai-compatible/local"])(
  "%s needs no key, and is sent nobody else's",
  async (name) => {
    const ambient = {
      OPENAI_API_KEY: "ambient",
      OPENAI_ORG_ID: "ambient",
      OPENAI_CUSTOM_HEADERS: "x-secret: ambient",
    };
    const { ask, mock } = connect(name, "Fine.", { OPENAI_COMPATIBLE_API_KEY: undefined });
    Object.assign(process.env, ambient);
    await ask().finally(() => Object.keys(ambient).map((variable) => delete process.env[variable]));
    expect(mock.requests[0].headers.has("authorization")).toBe(false);
    expect(JSON.stringify(mock.requests[0].headers)).not.toContain("ambient");
  },
);

test("Claude is not sent the headers that were set for another program", async () => {
  const { ask, mock } = connect("claude-opus-5", "Fine.");
  process.env.ANTHROPIC_CUSTOM_HEADERS = "x-secret: ambient";
  await ask().finally(() => delete process.env.ANTHROPIC_CUSTOM_HEADERS);
  expect(mock.requests[0].headers.has("x-secret")).toBe(false);
});

test("a key is trimmed, and OLLAMA_HOST needs no scheme", async () => {
  const { mock } = connect("ollama/a", "Fine.");
  await connect("ollama/a", "Unused.", {
    OLLAMA_HOST: new URL(mock.url).host,
    OLLAMA_API_KEY: " key\r\n",
  }).ask();
  expect(mock.requests[0].headers.get("authorization")).toBe("Bearer key");
});

test("with no name, the only key that is set decides", () => {
  const { id } = openModel({ name: undefined, chosenBy: "bundle", env: { XAI_API_KEY: "k" } });
  expect(id).toStartWith("xai/grok");
});

test.each([
  [{ name: undefined }, "MODEL_MISSING", "AB_MODEL"],
  [{ env: { XAI_API_KEY: "k", OPENAI_API_KEY: "k" } }, "MODEL_MISSING", "AB_MODEL"],
  [{ env: { XAI_API_KEY: "k" }, baseUrl: "http://localhost:8000" }, "MODEL_MISSING", "AB_MODEL"],
  [{ name: "claude-opus-5" }, "KEY_MISSING", "ANTHROPIC_API_KEY"],
  [{ name: "gpt-5.5", env: { OPENAI_API_KEY: " " } }, "KEY_MISSING", "OPENAI_API_KEY"],
  [{ name: "gpt-5.5", env: { OPENAI_API_KEY: "“key”" } }, "KEY_INVALID", "OPENAI_API_KEY"],
  [{ name: "antropic/claude-opus-5" }, "MODEL_INVALID", 'did you mean "anthropic"?'],
  [{ name: "qwen3:8b" }, "MODEL_INVALID", "provider/model"],
  [{ name: "constructor/x" }, "MODEL_INVALID", "provider"],
  [{ name: "openai-compatible/x" }, "BASE_URL_MISSING", "--base-url"],
  [{ name: "openai-compatible/x", baseUrl: "localhost:8000" }, "BASE_URL_INVALID", "--base-url"],
  [{ name: "ollama/x", env: { AB_MODEL_IDLE_MS: "5m" } }, "USAGE", "AB_MODEL_IDLE_MS"],
  [{ name: "script:script.json", chosenBy: "bundle" }, "MODEL_INVALID", "--model script:script.json"],
])("%j is refused as %s", (options, code, words) => {
  let failure: Error;
  try {
    openModel({ chosenBy: "operator", env: {}, ...options });
  } catch (error) {
    failure = error;
  }
  expect(failure.code).toBe(code);
  expect(`${failure.message} ${failure.hint}`).toContain(words);
});
