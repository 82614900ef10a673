// A secret answer is sealed as it arrives, and opened only by the call that asked. In between, as on the bus between
// replicas, it is ciphertext.
import type { Sealer } from "../../store/sealing.ts";
import { MAX_SECRET_LENGTH } from "../../system/credentials.ts";
import { SECRET_QUESTION } from "../../wire/serving/logins.ts";
import type { Reply } from "./questions.ts";

export async function sealSecret(sealer: Sealer, sessionId: string, reply: Reply): Promise<Reply> {
  const { questionId, binding, answer } = reply;
  if (!questionId.startsWith(SECRET_QUESTION) || typeof answer !== "string") return reply;
  // One character too many is enough to have it refused.
  return {
    questionId,
    binding,
    answer: await sealer.seal(answer.slice(0, MAX_SECRET_LENGTH + 1), [sessionId]),
  };
}
