// What is wrong with a message of a known type.
import { Failure } from "../../wire/failure.ts";
import { CLIENT_MESSAGES, type ClientMessage, type QuestionFrame } from "../../wire/serving/socket.ts";
import { clip, didYouMean } from "../../wire/text.ts";

export async function faultOf(message: ClientMessage): Promise<string> {
  const { Errors } = await import("@sinclair/typebox/errors");
  const fault = Errors(CLIENT_MESSAGES[message.type], message).First();
  return `"${fault?.path.slice(1)}": ${fault?.message}.`;
}

/** A client that could set these could spend the operator's key, or read the operator's files. */
const OPERATOR_FIELDS = ["apiKey", "baseUrl", "provider", "projectRoot"];

/** A client may answer by sending the question back with `answer` added. */
const QUESTION_FIELDS: (keyof QuestionFrame)[] = [
  "sequence",
  "questionType",
  "question",
  "approval",
  "agent",
];

/** What is wrong with a field that would otherwise be ignored. One that is null asks for nothing. */
export function strayField(message: ClientMessage): string | undefined {
  const known = ["id", "type", ...Object.keys(CLIENT_MESSAGES[message.type].properties)];
  if (message.type === "session-answer") known.push(...QUESTION_FIELDS);
  const stray = Object.keys(message).filter(
    (key) => !known.includes(key) && Reflect.get(message, key) !== null,
  );
  const refused = stray.filter((key) => OPERATOR_FIELDS.includes(key));
  if (refused.length > 0 && message.type === "session-create") {
    throw new Failure("FORBIDDEN_FIELD", `Only the server's operator sets ${refused.join(", ")}.`);
  }
  if (stray[0] === undefined) return undefined;
  const name = clip(stray[0], 64);
  return `${message.type} has no field "${name}". ${didYouMean(name, known) ?? ""}`.trim();
}
