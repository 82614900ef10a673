// A page as plain text. Parsers take quadratic time on hostile nesting, so this goes by the tokens alone.
import { Tokenizer } from "htmlparser2";

const UNSEEN = new Set(["script", "style", "svg", "template", "noscript", "iframe"]);

const opening = (text: string, tags: string): [string, string][] => tags.split(" ").map((tag) => [tag, text]);

const HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"];
const BLOCKS = "p pre table ul ol blockquote";
/** The elements that the text after them does not run into. */
const SET_APART = new Set([...HEADINGS, ...BLOCKS.split(" ")]);

/** What each kind of element but a heading starts with. */
const OPENINGS = new Map([
  ...opening("\n\n", BLOCKS),
  ...opening("\n", "br div tr dt dd section article header footer nav"),
  ...opening("\n- ", "li"),
  ...opening(" | ", "td th"),
]);

function ignore(): void {}

/** A heading starts with a `headingMark` for each level. */
export function htmlToText(html: string, headingMark = "#"): string {
  const pieces: string[] = [];
  let tag = "";
  let isHref = false;
  let href = "";
  let isPreformatted = false;
  /** The element whose end is being waited for. */
  let unseen: string | undefined;

  const nameAt = (start: number, end: number): string => html.slice(start, end).toLowerCase();

  function add(text: string): void {
    if (!unseen) pieces.push(text);
  }

  function open(): void {
    const level = HEADINGS.indexOf(tag) + 1;
    add(level > 0 ? `\n\n${headingMark.repeat(level)} ` : (OPENINGS.get(tag) ?? ""));
    if (UNSEEN.has(tag)) unseen ??= tag;
    if (tag === "pre") isPreformatted = true;
  }

  function close(name: string): void {
    if (SET_APART.has(name)) add("\n\n");
    if (name === unseen) unseen = undefined;
    if (name === "pre") isPreformatted = false;
    if (name !== "a") return;
    if (href && !href.startsWith("#")) add(` [${href}]`);
    href = "";
  }

  const tokenizer = new Tokenizer(
    {},
    {
      ontext: (start, end) =>
        add(isPreformatted ? html.slice(start, end) : html.slice(start, end).replace(/\s+/g, " ")),
      ontextentity: (code) => add(String.fromCodePoint(code)),
      onopentagname(start, end) {
        tag = nameAt(start, end);
      },
      onattribname(start, end) {
        isHref = tag === "a" && nameAt(start, end) === "href";
      },
      onattribdata(start, end) {
        if (isHref) href += html.slice(start, end);
      },
      onattribentity(code) {
        if (isHref) href += String.fromCodePoint(code);
      },
      onopentagend: open,
      onselfclosingtag: () => add(OPENINGS.get(tag) ?? ""),
      onclosetag: (start, end) => close(nameAt(start, end)),
      onattribend: ignore,
      oncdata: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onprocessinginstruction: ignore,
      onend: ignore,
    },
  );
  tokenizer.write(html);
  tokenizer.end();

  const lines = pieces.join("").split("\n");
  return lines
    .map((line) => line.trimEnd())
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}
