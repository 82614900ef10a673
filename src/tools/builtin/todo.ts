import { Type } from "@sinclair/typebox";
import { errorResult, textResult } from "../../wire/content.ts";
import { closed } from "../../wire/schema.ts";
import { todoItems } from "../../wire/tools/todo.ts";
import { defineBuiltin } from "./define.ts";

/** It stores nothing: the list is in the conversation, and a compaction carries it over. */
export const todoTool = defineBuiltin({
  name: "todo",
  description: "Keep a to-do list in a long job. Send the whole list whenever it changes.",
  input: closed({ list: Type.String({ maxLength: 4000, description: "Lines of - [ ] open or - [x] done" }) }),
  parallel: true,
  async run({ list }) {
    const items = todoItems(list);
    if (items.length === 0 && list.trim()) return errorResult("Start each item's line with - [ ] or - [x].");
    const open = items.flatMap(({ line, isDone }) => (isDone ? [] : line));
    return textResult([`${items.length - open.length} of ${items.length} done.`, ...open].join("\n"));
  },
});
