// What is done to a text on its way to and from Slack.
import { expect, test } from "bun:test";
import { escapeSlackText } from "@chat-adapter/slack/format";
import * as fc from "fast-check";
import { piecesOf } from "../../../src/triggers/channels/pieces.ts";
import { isSlackHost } from "../../../src/triggers/channels/slack/api.ts";
import { asTyped, defuse, sizeOf } from "../../../src/triggers/channels/slack/format.ts";
import { notifiesGroup } from "../../support/mocks/mock-slack.ts";

const textOf = (parts, maxLength) =>
  fc.array(fc.constantFrom(...parts), { maxLength, size: "max" }).map((chosen) => chosen.join(""));
const check = (text, holds, numRuns) => fc.assert(fc.property(text, holds), { seed: 1, numRuns });

test("what a person typed arrives unchanged", () => {
  const parts = ["*", "~", "/a", " ", "`", "```", "<", ">", "&", "&lt;", "_", "\n", "@U1", "|"];
  check(textOf(parts, 30), (typed) => asTyped(escapeSlackText(typed)) === typed, 500);
  expect(asTyped("<http://setup.py|setup.py> <mailto:a@b.co|a@b.co> <@U1> <#C1|ops> <!here>")).toBe(
    "setup.py a@b.co @U1 #ops (C1) @here",
  );
  expect(asTyped("<https://a.co/~b/~c?d&amp;e> <https://a.co|*f* g>")).toBe(
    "https://a.co/~b/~c?d&e [*f* g](https://a.co)",
  );
});

test("no text notifies a group, and nothing visible changes", () => {
  const parts = [
    "<",
    "!",
    "@",
    "<!",
    "<@S1",
    "channel",
    "here",
    "subteam^S1",
    ">",
    "`",
    "```",
    " ",
    "_",
    "\n",
    "a",
    "/",
  ];
  check(
    textOf(parts, 10),
    (text) => !notifiesGroup(defuse(text)) && defuse(text).replaceAll("\u2060", "") === text,
    5000,
  );
  for (const text of ["@oncall", "&#64;here", "[a](!channel)", "<\\!here>"])
    expect(defuse(text)).not.toBe(text);
});

test("code, addresses and a mention of one person stay as they are", () => {
  const text =
    "`npm i @types/node`, ada@example.com, https://example.com/@ada, <@U1>\n```\nif (!channel) <!DOCTYPE\n@Test\n```";
  expect(defuse(text)).toBe(text);
});

test("pieces fit a message, lose nothing, and stay as the text grows", () => {
  const parts = ["word ", "\n", "😀".repeat(300), "<@&".repeat(200), "x".repeat(1500), "line\n".repeat(90)];
  check(
    textOf(parts, 20),
    (text) => {
      const pieces = [...piecesOf(text, sizeOf)];
      expect(pieces.every((piece) => sizeOf(piece) <= 1 && piece.isWellFormed())).toBe(true);
      expect(pieces.join("").replace(/\s/g, "")).toBe(text.replace(/\s/g, ""));
      const longer = [...piecesOf(`${text}\nmore`, sizeOf)];
      expect(longer.slice(0, Math.max(0, pieces.length - 2))).toEqual(pieces.slice(0, -2));
    },
    60,
  );
});

test("a block of code that is cut is a block in each piece", () => {
  const pieces = [...piecesOf(`\`\`\`ts\n${"let a;\n".repeat(1200)}\`\`\``, sizeOf)];
  expect(pieces).toHaveLength(3);
  for (const piece of pieces) expect(piece).toMatch(/^```ts\n(let a;\n)+```$/);
});

test("only Slack's hosts and the configured address count as Slack", () => {
  const isSlack = (url) => isSlackHost(new URL(url), new URL("https://slack-gov.com/api/"));
  expect(["https://files.slack.com/a", "https://files.slack-gov.com/a"].every(isSlack)).toBe(true);
  const others = [
    "http://files.slack.com/",
    "https://notslack.com/",
    "https://slack.com.example.org/",
    "https://slack.com@example.org/",
  ];
  expect(others.filter(isSlack)).toEqual([]);
});
