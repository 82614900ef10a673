import { expect, test } from "bun:test";
import { Conversation } from "../../src/agent/conversation.ts";
import { lastingPart } from "../../src/agent/lasting.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";

const LIST = "- [x] Read\n- [ ] Fix\n- [ ] Test";

test.each([
  [LIST, "1 of 3 done.\n- [ ] Fix\n- [ ] Test\n"],
  ["Fix it", "Start each item's line with - [ ] or - [x].\n"],
])("the list %j needs no approval", async (list, answer) => {
  using s = oneShot([calling("todo", { list }), quoteResults]);
  expect(await s.run("Go", ["--approval", "strict"])).toMatchObject({ code: 0, stdout: answer });
});

test.each(["", 'tools = ["read"]'])("a bundle's own todo takes its place, with %j", async (line) => {
  using s = oneShot([calling("todo"), quoteResults], {
    "chainless-agent.toml": `id = "a"\n${line}`,
    "tools/todo.ts":
      'export default { description: "Ours", input: { type: "object" }, risk: "low", run: () => "ours" };',
  });
  expect(await s.run("Go", ["--approval", "trusted"])).toMatchObject({ code: 0, stdout: "ours\n" });
  expect(s.model.requests[0].tools.filter(({ name }) => name === "todo")).toMatchObject([
    { description: "Ours" },
  ]);
});

test("the latest list outlasts any number of compactions", () => {
  const conversation = new Conversation();
  for (const [callId, list, isError] of [
    ["1", "- [ ] Old"],
    ["2", LIST],
    ["3", "Refused", true],
  ]) {
    conversation.add({
      role: "assistant",
      content: [{ type: "tool-call", callId, tool: "todo", args: { list } }],
    });
    conversation.add({ role: "tool", callId, tool: "todo", content: [], isError });
  }
  for (const words of ["First", "Second"]) {
    conversation.apply({
      type: "context.compacted",
      summary: words + lastingPart(conversation.messages),
      kept: 0,
    });
    expect(conversation.messages[0].content[0].text).toContain(
      `${words}\n\n<latest-call tool="todo">\n${LIST}\n</`,
    );
  }
});
