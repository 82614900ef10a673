const ITEM = /^\s*(?:[-*+]|\d+[.)])?\s*\[(.?)\]/;

export interface TodoItem {
  line: string;
  text: string;
  isDone: boolean;
}

/** The items of the list that the tool `todo` takes. */
export function todoItems(list: string): TodoItem[] {
  return list.split(/\r?\n/).flatMap((line) => {
    const [start, mark = ""] = ITEM.exec(line) ?? [];
    return start ? { line, text: line.slice(start.length).trim(), isDone: mark.toLowerCase() === "x" } : [];
  });
}
