import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { overlay } from "../../src/wire/settings.ts";
import { calling, oneShot, resultOf } from "../support/agent.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";

const DOWN = { status: 529, error: "Overloaded", headers: { "retry-after": "0" } };
const HAIKU = "anthropic/claude-haiku-4-5";
const manifest = (text) => ({ "chainless-agent.toml": text });
const fallbacks = (...names) =>
  manifest(`defaultModel = "${MODELS.anthropic}"\nfallbackModels = ${JSON.stringify(names)}`);
const unlessSonnet = (step) => (request) => (request.model.includes("sonnet") ? DOWN : step(request));
const asked = ({ model }) => model.requests.map((request) => request.model);

test("no layer of settings can raise a limit", () => {
  const limit = fc.option(fc.integer({ min: 1 }), { nil: undefined });
  fc.assert(
    fc.property(fc.array(limit, { minLength: 1 }), (values) => {
      const layers = values.map((n) => ({
        maxOutputTokens: n,
        limits: n && { steps: n, tokens: n, cost: n, seconds: n },
      }));
      const { maxOutputTokens, limits } = layers.reduce(overlay);
      const [lowest] = values.filter(Boolean).sort((a, b) => a - b);
      for (const value of [maxOutputTokens, ...Object.values(limits ?? {})]) expect(value).toBe(lowest);
    }),
    { seed: 14 },
  );
});

describe.concurrent("model settings", () => {
  test("the manifest's reach the provider, the operator's effort wins, and a subagent keeps its own", async () => {
    using s = oneShot(
      ({ system, last }) =>
        system.includes("You help.") || last.role === "tool"
          ? "Done"
          : calling("task", { agent: "helper", prompt: "Look" }),
      {
        ...manifest('effort = "medium"\nmaxOutputTokens = 900'),
        "subagents/helper.md": "---\ndescription: Helps\neffort: low\n---\nYou help.",
      },
    );
    const args = ["--model", MODELS.responses, "--allow", "task"];
    await s.run("Go", args);
    await s.run("Go", [...args, "--effort", "high"]);
    const bodies = s.model.requests.map(({ body }) => body);
    expect(bodies.map(({ reasoning }) => reasoning.effort).join()).toBe("medium,low,medium,high,low,high");
    expect(new Set(bodies.map((body) => body.max_output_tokens))).toEqual(new Set([900]));
    const [lead, helper, ...rest] = bodies.map((body) => body.prompt_cache_key);
    expect(lead).not.toBe(helper);
    expect(rest).toEqual([lead, lead, helper, lead]);
  });

  test("a temperature of 0 is sent", async () => {
    using s = oneShot("Done", manifest("temperature = 0"));
    await s.run("Go", ["--model", MODELS.chat]);
    expect(s.model.requests[0].body.temperature).toBe(0);
  });
});

describe.concurrent("fallback models", () => {
  test("the next that is available finishes the turn, and is named", async () => {
    using s = oneShot(
      ({ model, last }) => {
        if (model.includes("claude")) return DOWN;
        return last.role === "tool" ? "Done" : calling("glob", { pattern: "*" });
      },
      fallbacks(HAIKU, MODELS.responses),
    );
    delete s.env.AB_MODEL;
    const result = await resultOf(s, ["--allow", "glob", "--max-turns", "2"]);
    expect(result).toMatchObject({ exit: 0, model: MODELS.responses });
    expect(result.stderr).toContain(`${HAIKU} takes over from ${MODELS.anthropic}`);
    expect(
      asked(s)
        .map((name) => /sonnet|haiku|gpt/.exec(name)[0])
        .join(),
    ).toBe("sonnet,sonnet,haiku,haiku,gpt,gpt");
  });

  test.each([[{ text: "No", stop: "refusal" }], [{ status: 400, error: "Bad" }], [{ status: 401 }]])(
    "%j does not fall back",
    async (step) => {
      using s = oneShot(step, fallbacks(HAIKU));
      expect([(await s.run("Go")).code, asked(s)]).toEqual([1, ["claude-sonnet-4-6"]]);
    },
  );

  test("a model that has failed is not asked again by the turn's subagents", async () => {
    const reply = ({ system, last }) =>
      system.startsWith("Help") || last.role === "tool"
        ? "Done"
        : calling("task", { agent: "helper", prompt: "Go" });
    const helper = { "subagents/helper.md": "---\ndescription: Helps\n---\nHelp." };
    using s = oneShot(unlessSonnet(reply), { ...fallbacks(HAIKU), ...helper });
    expect((await resultOf(s, ["--allow", "task"])).exit).toBe(0);
    expect(
      asked(s)
        .map((name) => name.split("-")[1])
        .join(),
    ).toBe("sonnet,sonnet,haiku,haiku,haiku");
  });

  test("an empty name, as an unset variable leaves, is passed over", async () => {
    using s = oneShot(
      unlessSonnet(() => "Done"),
      fallbacks(HAIKU),
    );
    expect((await resultOf(s, ["--fallback-model", ""])).model).toBe(HAIKU);
  });

  test("the manifest's stay with the operator's provider", async () => {
    using s = oneShot(
      unlessSonnet(() => "Done"),
      fallbacks(MODELS.responses, HAIKU),
    );
    expect((await resultOf(s)).model).toBe(HAIKU);
  });

  test("a script among the manifest's is refused at the start", async () => {
    using s = oneShot("Done", fallbacks("script:x.json"));
    expect(await resultOf(s)).toMatchObject({ exit: 1, stderr: expect.stringContaining("AB1012") });
  });

  test("the operator's replace the manifest's, and the base URL is for the main provider alone", async () => {
    using s = oneShot("Done", fallbacks("anthropic/claude-opus-4-6"));
    const gateway = startMockModel(DOWN);
    const args = ["--base-url", gateway.url, "--fallback-model", HAIKU, "--fallback-model", MODELS.responses];
    expect((await resultOf(s, args)).model).toBe(MODELS.responses);
    expect([...new Set(asked({ model: gateway }))]).toEqual(["claude-sonnet-4-6", "claude-haiku-4-5"]);
    expect(asked(s)).toEqual(["gpt-5.5"]);
    await gateway.stop();
  });

  test("a missing key is an error for the operator's, and a warning for the manifest's", async () => {
    using s = oneShot("Done", fallbacks(MODELS.responses));
    delete s.env.AB_MODEL;
    delete s.env.OPENAI_API_KEY;
    const stderr = expect.stringContaining("OPENAI_API_KEY is not set");
    expect(await s.run("Go")).toMatchObject({ code: 0, stderr });
    expect(await s.run("Go", ["--fallback-model", MODELS.responses])).toMatchObject({ code: 1, stderr });
  });

  test("the conversation is compacted to the fallback's own window", async () => {
    using s = oneShot(({ model, system, messages }) => {
      if (model.includes("sonnet"))
        return messages.length === 1 ? { text: "Long", usage: { input: 150_000 } } : DOWN;
      return system.includes("Summarise") ? "A summary" : "Done";
    });
    await s.run("Read", [], { input: "word ".repeat(120_000) });
    const args = ["--continue", "--context-window", "900000", "--fallback-model", MODELS.chat];
    expect(await resultOf(s, args)).toMatchObject({ content: "Done", model: MODELS.chat });
    expect(s.model.requests.at(-1).messages[0].text).toContain("A summary");
  });
});
