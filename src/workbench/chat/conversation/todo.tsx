import type { ReactNode } from "react";
import { subjectOf } from "../../../wire/tools/builtin-tools.ts";
import { type TodoItem, todoItems } from "../../../wire/tools/todo.ts";
import { Icon } from "../../ui/icon.tsx";
import type { Part } from "../parts.ts";

/** The list that this part has set, if it has. */
export function todoOf(part: Part): TodoItem[] | undefined {
  if (part.kind !== "call" || part.tool !== "todo" || !part.end || part.end.error !== undefined)
    return undefined;
  const items = todoItems(subjectOf(part.tool, part.args)?.text ?? "");
  return items.length > 0 ? items : undefined;
}

export function TodoList({ items }: { items: TodoItem[] }): ReactNode {
  return (
    <div className="todo">
      <p className="muted small">
        {items.filter(({ isDone }) => isDone).length} of {items.length} done
      </p>
      <ul aria-label="To-do list">
        {items.map(({ text, isDone }, place) => (
          <li key={place} className={isDone ? "done" : undefined} dir="auto">
            <Icon name={isDone ? "check" : "circle"} />
            <span className="unseen">{isDone ? "Done: " : "Open: "}</span>
            {text}
          </li>
        ))}
      </ul>
    </div>
  );
}
