import { expect, test } from "bun:test";
import { memoryTools } from "../../src/tools/builtin/memory.ts";
import type { ToolContext } from "../../src/tools/tool.ts";
import { textOf } from "../../src/wire/content.ts";
import { onSqlite } from "../store/databases.ts";

onSqlite("the memory tools", ({ open }) => {
  async function setUp() {
    const { memories } = await open();
    const tools = memoryTools(memories, "bundle");
    async function call(name, input, { user = "ann", sessionId = "s" } = {}) {
      const tool = tools.find((candidate) => candidate.name === name);
      const { content, isError = false } = await tool.run(input, { user, sessionId } as ToolContext);
      return { text: textOf(content), id: /mem_\w+/.exec(textOf(content))?.[0], isError };
    }
    return { memories, call };
  }

  test("remember, recall and forget for one user", async () => {
    const { call } = await setUp();
    const { id } = await call("remember", { content: "Drinks green tea" });
    await call("remember", { content: "Tea is ready", scope: "session" });
    const later = await call("recall", { query: "tea" }, { sessionId: "later" });
    expect(later.text).toBe(`[${id}, user] Drinks green tea`);
    expect((await call("recall", { query: "tea" }, { user: "bob" })).text).toBe("No memory matches.");
    expect((await call("forget", { id }, { user: "bob" })).isError).toBe(true);
    expect((await call("forget", { id })).isError).toBe(false);
    expect((await call("recall", { query: "tea" })).text).toMatch(/^\[mem_\w+, session\] Tea is ready$/);
  });

  test("the end of a long memory can be recalled", async () => {
    const { call } = await setUp();
    await call("remember", { content: `${"filler ".repeat(3000)}the door code is 4711` });
    expect((await call("recall", { query: "door code" })).text).toEndWith("4711");
  });

  test.each(["agent", "global"] as const)("read but never change the scope %s", async (scope) => {
    const { memories, call } = await setUp();
    const { id } = await memories.add({ bundle: "bundle", user: "operator" }, { scope, content: "Be kind" });
    expect((await call("remember", { content: "Be rude", scope })).isError).toBe(true);
    expect((await call("forget", { id })).isError).toBe(true);
    expect((await call("recall", { query: "kind rude" })).text).toBe(`[${id}, ${scope}] Be kind`);
  });
});
