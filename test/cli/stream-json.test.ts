import { describe, expect, test } from "bun:test";
import { calling, oneShot } from "../support/agent.ts";
import { CATALOGUE } from "../support/prefix.ts";

async function eventsOf(setup, type) {
  const { stdout } = await setup.run("Go", ["--approval", "autopilot", "--output-format", "stream-json"]);
  const lines = stdout.trim().split("\n");
  return lines.map((line) => JSON.parse(line)).filter((event) => event.type === type);
}

describe.concurrent("stream-json", () => {
  test("gives each event of a burst", async () => {
    const count = `export default { description: "Counts", input: { type: "object" }, run(input, ctx) {
      for (let completed = 0; completed < 3000; completed++) ctx.progress({ completed });
      return "Counted";
    } };`;
    using s = oneShot([calling("count"), "Done"], { "tools/count.ts": count });
    const progress = await eventsOf(s, "tool.call.progress");
    expect(progress.map(({ completed }) => completed)).toEqual([...Array(3000).keys()]);
  });

  test("names a found tool by its own name", async () => {
    using s = oneShot([calling("call_found_tool", { name: "t77", input: '{"id": 1}' }), "Done"], CATALOGUE);
    const [{ content }] = await eventsOf(s, "assistant.message");
    expect(content).toMatchObject([{ type: "tool-call", tool: "t77", args: { id: 1 } }]);
  });
});
