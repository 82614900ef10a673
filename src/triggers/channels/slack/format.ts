// Slack's formats: what people typed, text that notifies no group, and cards in Block Kit.
import { slackMrkdwnToMarkdown, unescapeSlackText } from "@chat-adapter/slack/format";
import type { Answer } from "../../../wire/events.ts";
import type { Card } from "../platform.ts";

/** An edit's text may have 4,000 bytes, counted after Slack has escaped it. */
const MESSAGE_BYTES = 3800;
/** The most that an escape or a joiner adds to a character. */
const ESCAPE_BYTES = 4;

const JOINER = "\u2060";
const AT = "(?:@|&commat;|&#0*64;|&#x0*40;)";
const OPENING = String.raw`(?:<|&lt;|&#0*60;|&#x0*3c;|\]\(\s*|\]:\s*)\\?`;
const GROUPS = "(?:here|channel|everyone|group|subteam)";

/** In code too, since Slack may not agree on where that is. */
const BROADCAST = new RegExp(
  String.raw`${OPENING}(?:!(?=${GROUPS})|@(?=S))|(?<![a-z\d])${AT}(?=${GROUPS}(?![a-z\d]))`,
  "gi",
);
/** Any handle may be a user group's. Code stays as it is, so that `@types/node` can be copied. */
const HANDLE = new RegExp(String.raw`(${"```[^]*?```|`[^`\\n]+`"})|(?<![a-z\d/<])${AT}(?=[\p{L}\d_])`, "giu");

/** Slack makes a link of whatever looks like an address, such as `setup.py`. */
const AUTOLINK = /^<(?:https?:\/\/|mailto:|tel:)([^|]+)\|\1>$/;

/** Only links, mentions and escapes are converted. Converting emphasis too would change `rm *.a *.b` and `~/a ~/b`. */
export const asTyped = (mrkdwn: string): string =>
  mrkdwn.replace(/<[^<>]+>|&\w+;/g, (token) => {
    const typed = AUTOLINK.exec(token)?.[1];
    if (typed) return unescapeSlackText(typed);
    const [, address, label] = /^<(https?:[^|]+)(?:\|(.+))?>$/s.exec(token) ?? [];
    if (!address) return slackMrkdwnToMarkdown(token);
    return unescapeSlackText(label && label !== address ? `[${label}](${address})` : address);
  });

export const sizeOf = (text: string): number =>
  (Buffer.byteLength(text) + ESCAPE_BYTES * (text.match(/[&<>@!]/g)?.length ?? 0)) / MESSAGE_BYTES;

/** Breaks each mention of a group with an invisible character. A message is always sent whole, never in chunks. */
export const defuse = (markdown: string): string =>
  markdown
    .replace(BROADCAST, `$&${JOINER}`)
    .replace(HANDLE, (found, code) => (code ? found : found + JOINER));

export interface Block {
  type: string;
  [field: string]: unknown;
}

const FIELD = "field";
const plain = (text: string): Block => ({ type: "plain_text", text, emoji: false });

/** Slack parses nothing in rich text. The ids of a message's blocks must differ, so the ticket gets a prefix. */
export function blocksOf({ ticket, title, details, link, addressees, hasField, buttons }: Card): Block[] {
  const heading = [
    ...addressees.flatMap((id) => [
      { type: "user", user_id: id },
      { type: "text", text: " " },
    ]),
    { type: "text", text: title, style: { bold: true } },
  ];
  const elements = [
    { type: "rich_text_section", elements: heading },
    { type: "rich_text_preformatted", elements: [{ type: "text", text: details }] },
    ...(link ? [{ type: "rich_text_section", elements: [{ type: "link", url: link }] }] : []),
  ];
  const field = {
    type: "input",
    block_id: `i${ticket}`,
    dispatch_action: true,
    label: plain(link ? "The address that your browser came back to" : "Your answer"),
    element: { type: "plain_text_input", action_id: FIELD },
  };
  const actions = buttons.map(({ label, answer }) => ({
    type: "button",
    action_id: String(answer),
    text: plain(label),
  }));
  return [
    { type: "rich_text", elements },
    ...(hasField ? [field] : []),
    ...(actions.length > 0 ? [{ type: "actions", block_id: `a${ticket}`, elements: actions }] : []),
  ];
}

export function closedBlocks(blocks: Block[], outcome: string): Block[] {
  return [
    ...blocks.filter(({ type }) => type === "rich_text"),
    { type: "context", elements: [plain(outcome)] },
  ];
}

export function readAction(action: { actionId: string; blockId?: string; value?: string }): {
  ticket: string;
  answer: Answer;
} {
  const { actionId, blockId = "", value = "" } = action;
  const pressed = actionId === "always" ? actionId : actionId === "true";
  return { ticket: blockId.slice(1), answer: actionId === FIELD ? value : pressed };
}
