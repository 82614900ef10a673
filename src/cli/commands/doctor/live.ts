// Tries a model for real, with prompts of our own and nothing of a bundle's.
import { Validator } from "@cfworker/json-schema";
import type { Model, ModelReply, ModelRequest } from "../../../models/model.ts";
import { type Message, type ToolSpec, textContent, textOf, type Usage } from "../../../wire/content.ts";
import { Failure } from "../../../wire/failure.ts";
import { parseOrKeep } from "../../../wire/json.ts";
import { clip, counted } from "../../../wire/text.ts";
import { type Finding, failed, type NamedFinding, ok, warning } from "./finding.ts";

type Ask = (messages: Message[], options?: Partial<ModelRequest>) => Promise<ModelReply>;

/** Room for a model that reasons before it answers. */
const MAX_OUTPUT_TOKENS = 2048;

/** Some providers cache no prompt of fewer than 4,096 tokens. */
const CACHED_TOKENS = 5000;
const FILLER = "The river runs past the old mill and into town. ";
const FILLER_TOKENS = 11;

/** Yellow on the left, and blue on the right. */
const PICTURE =
  "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAATklEQVR42u3PMQ0AAAwDoPo33UnY1Y8EA6TNVNItAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAYHPAZOz6VrqWWh1AAAAAElFTkSuQmCC";

const WEATHER: ToolSpec = {
  name: "get_temperature",
  description: "Get the current temperature in a city",
  input: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

const CAPITAL = {
  type: "object",
  properties: { country: { type: "string" }, capital: { type: "string" } },
  required: ["country", "capital"],
};

const user = (text: string): Message => ({ role: "user", content: textContent(text) });
const assistant = ({ content }: ModelReply): Message => ({ role: "assistant", content });
const said = ({ content }: ModelReply): string => JSON.stringify(clip(textOf(content).trim(), 80));
const fits = (value: unknown, schema: object): boolean =>
  new Validator(structuredClone(schema)).validate(value).valid;
const broken = (message: string, hint?: string): Failure => new Failure("MODEL_ERROR", message, { hint });

async function tryText(ask: Ask): Promise<Finding> {
  const reply = await ask([user("What is the capital of France? Answer in one word.")]);
  if (reply.stop !== "done") throw broken(`its reply ended early (${reply.reason ?? reply.stop})`);
  if (!textOf(reply.content).trim()) throw broken("its reply was empty");
  if (/paris/i.test(textOf(reply.content))) return ok(`answered ${said(reply)}`);
  return warning(`said ${said(reply)} when asked for the capital of France`);
}

async function tryTools(ask: Ask): Promise<Finding> {
  const question = user("What is the temperature in Oslo now? Use the tool.");
  const reply = await ask([question], { tools: [WEATHER] });
  const calls = reply.content.filter((part) => part.type === "tool-call");
  if (calls.length === 0) {
    const hint =
      "An agent needs a model that can call tools, and a server with a chat template that has them.";
    throw broken(`called no tool, and said ${said(reply)}`, hint);
  }
  const wrong = calls.find(({ tool, args }) => tool !== WEATHER.name || !fits(args, WEATHER.input));
  if (wrong)
    throw broken(`made a call that does not fit: ${clip(wrong.tool + JSON.stringify(wrong.args), 120)}`);

  const results = calls.map(({ callId, tool }): Message => {
    return { role: "tool", callId, tool, content: textContent("37 degrees Celsius") };
  });
  const answer = await ask([question, assistant(reply), ...results], { tools: [WEATHER] });
  if (textOf(answer.content).includes("37")) return ok("called a tool, and used its result");
  return warning(`called a tool, but did not use its result, and said ${said(answer)}`);
}

async function tryImage(ask: Ask): Promise<Finding> {
  const image = { type: "image", mimeType: "image/png", data: PICTURE } as const;
  const question = textContent("Which two colours are in this picture? Answer in two words.");
  const reply = await ask([{ role: "user", content: [image, ...question] }]);
  const isRefused = reply.content.some(({ provider }) => provider?.without?.includes("new-images"));
  if (isRefused) return warning("takes no images, so it gets a note in their place");
  if (/yellow.*blue|blue.*yellow/is.test(textOf(reply.content))) return ok("named the colours of a picture");
  return warning(`said ${said(reply)} of a yellow and blue picture`, "The server may be dropping images.");
}

/** The prompt does not ask for JSON, so only a provider that enforces the schema passes. */
async function trySchema(ask: Ask): Promise<Finding> {
  const reply = await ask([user("What is the capital of Japan?")], { outputSchema: CAPITAL });
  if (fits(parseOrKeep(textOf(reply.content)), CAPITAL)) return ok("kept to a JSON schema");
  const fix = "An output schema then depends on the model following the prompt. ab checks the answer.";
  return warning(`the provider did not enforce a JSON schema: the model said ${said(reply)}`, fix);
}

async function tryCache(ask: Ask, { contextWindow }: Model): Promise<Finding> {
  const length = Math.ceil(Math.min(CACHED_TOKENS, contextWindow() / 2) / FILLER_TOKENS);
  const options = { system: [`${FILLER.repeat(length)}\nAnswer briefly.`], cacheKey: "ab-doctor" };
  const first = user("What does the river run past? Answer in one word.");
  const reply = await ask([first], options);
  const { usage } = await ask(
    [first, assistant(reply), user("Where does it go? Answer in one word.")],
    options,
  );
  const message = `a second turn read ${usage.cacheReadTokens} of its ${usage.inputTokens} tokens from the cache`;
  // A few tokens of a chat template match in any prompt.
  if (usage.cacheReadTokens > usage.inputTokens / 2) return ok(message);
  return warning(message, "The provider may not cache, may not say so, or may do so only some of the time.");
}

function sumUp(calls: Usage[], { costOf }: Model): Finding {
  const total = (of: (usage: Usage) => number): number => calls.reduce((sum, usage) => sum + of(usage), 0);
  const [input, output] = [total((usage) => usage.inputTokens), total((usage) => usage.outputTokens)];
  if (input === 0)
    return warning("the server counts no tokens, so limits on tokens and cost go by an estimate");
  const used = `${counted(calls.length, "call")}, ${input} tokens in and ${output} out`;
  if (costOf) return ok(`${used}, for $${total(costOf).toFixed(4)}`);
  return warning(`${used}, at an unknown price`, "A limit on cost needs --price.");
}

/** Every prompt here fits the size that `ab` assumes, so a refusal shows that the assumption is wrong. */
function explain(error: unknown, assumed: number): Finding {
  const isTooLong = error instanceof Failure && error.code === "CONTEXT_TOO_LONG";
  const fix = `ab assumes room for ${assumed} tokens. Set --context-window to what the server has.`;
  return { ...failed(error), ...(isTooLong && { fix }) };
}

const TRIALS = { text: tryText, tools: tryTools, image: tryImage, schema: trySchema, cache: tryCache };

export async function* tryModel(model: Model): AsyncGenerator<NamedFinding> {
  const assumed = model.contextWindow();
  const calls: Usage[] = [];
  const ask: Ask = async (messages, options) => {
    const usual = { system: [], tools: [], effort: "low" as const, maxOutputTokens: MAX_OUTPUT_TOKENS };
    const request: ModelRequest = { ...usual, purpose: "turn", messages, ...options };
    const reply = await model.generate(request, new AbortController().signal, () => {});
    calls.push(reply.usage);
    return reply;
  };
  for (const [name, trial] of Object.entries(TRIALS)) {
    yield { name, ...(await trial(ask, model).catch((error) => explain(error, assumed))) };
    // The rest would fail in the same way as a model that has never answered.
    if (calls.length === 0) return;
  }
  yield { name: "usage", ...sumUp(calls, model) };
}
