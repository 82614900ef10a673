import { afterEach } from "bun:test";
import { openModel } from "../../src/models/open.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";

export const READ = { name: "read", description: "Read a file", input: { type: "object", properties: {} } };
export { IMAGE, png } from "../support/images.ts";

export const text = (words) => ({ type: "text", text: words });
export const user = (words) => ({ role: "user", content: [text(words)] });
export const assistant = (content) => ({ role: "assistant", content });
export const callsOf = (reply) => reply.content.filter(({ type }) => type === "tool-call");

/** The reply as a store gives it back, and a result for each of its calls. */
export function answered(reply, content = [text("result")]) {
  const results = callsOf(reply).map(({ callId, tool }) => ({ role: "tool", callId, tool, content }));
  return [assistant(JSON.parse(JSON.stringify(reply.content))), ...results];
}

/** `ask` calls the model, and `events` gathers what it emits, apart from the usage in `counts`. */
export function drive(model) {
  const events = [];
  const counts = [];
  function ask(messages = [user("hi")], { signal = new AbortController().signal, ...request } = {}) {
    const whole = { system: ["Be brief."], tools: [READ], purpose: "turn", messages, ...request };
    return model.generate(whole, signal, (event) =>
      event.type === "model.counted" ? counts.push(event.usage) : events.push(event),
    );
  }
  return { model, ask, events, counts, ofType: (type) => events.filter((event) => event.type === type) };
}

/** Gives `connect`, which opens a model on a mock of its own. The mocks stop after each test. */
export function useMocks() {
  const mocks = [];
  afterEach(() => Promise.all(mocks.splice(0).map((mock) => mock.stop())));
  return (name, replies, env = {}) => {
    const mock = startMockModel(replies);
    mocks.push(mock);
    return { mock, ...drive(openModel({ name, chosenBy: "operator", env: { ...mock.env, ...env } })) };
  };
}

/** Replies that follow each other whatever the conversation holds, as the attempts of one call need. */
export const inOrder =
  (...steps) =>
  () =>
    steps.length > 1 ? steps.shift() : steps[0];
