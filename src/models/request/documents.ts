// What a model is sent for an attached file: its path, and the PDF itself or the text that `read` gave.
import { type Content, type FilePart, textContent, type UserContent } from "../../wire/content.ts";
import type { Target } from "../format.ts";

/** For a whole request. Claude on Bedrock has the lowest limits: 100 pages, in a request of 20 MB. */
const MAX_PAGES = 100;
const MAX_BASE64_LENGTH = 14 * 2 ** 20;
/** A page is sent as its text and as a picture. */
const PAGE_TOKENS = 3000;

function describe({ location, size, text }: FilePart, withText: boolean): Content {
  const tag = `attachment path=${JSON.stringify(location)} bytes="${size}"`;
  return textContent(withText && text ? `<${tag}>\n${text}\n</attachment>` : `<${tag} />`);
}

/** Takes a conversation's files in order. The earliest PDFs get the room, so a later one changes no prefix. */
export function fileWriter({
  quirks,
  traits,
  limits,
}: Target): (file: FilePart, isRefused: boolean) => UserContent {
  const takesPdfs = quirks.takesPdfs && traits?.images !== false;
  let pages = Math.min(MAX_PAGES, limits.prompt / 2 / PAGE_TOKENS);
  let length = MAX_BASE64_LENGTH;
  return (file, isRefused) => {
    const { pdf } = file;
    if (!pdf || !takesPdfs || isRefused || pdf.pages > pages || pdf.data.length > length) {
      return describe(file, true);
    }
    pages -= pdf.pages;
    length -= pdf.data.length;
    return [...describe(file, false), file];
  };
}
