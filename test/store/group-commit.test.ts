import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { groupCommit } from "../../src/store/sqlite/group-commit.ts";

test("a write that fails leaves nothing behind, and the others of its group are kept once", async () => {
  using database = new Database(":memory:");
  database.run("CREATE TABLE notes (text TEXT NOT NULL)");
  const { write } = groupCommit(database);
  const insert = (...texts) =>
    write(() => texts.map((text) => database.run("INSERT INTO notes VALUES (?)", [text])));

  const outcomes = await Promise.allSettled([insert("a"), insert("b", null), insert("c")]);
  expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(database.query("SELECT text FROM notes").values().flat()).toEqual(["a", "c"]);
});
