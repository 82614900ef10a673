// How the values of the variables that a bundle was given are kept out of what it says.
import { createMask, LearningMask, type Mask } from "../system/masking.ts";
import { maskSecrets } from "./secrets.ts";

/** Such as `PROJ` or `postgres`: masking it would garble results, and protect nothing. */
const COMMON_WORD = /^(.{0,7}|[a-z]{8})$/;

export interface VariableMasks {
  /** For logs and errors: hides every value. */
  all: Mask;
  /** For results: hides only secrets, since the model must be able to use a folder's or a project's name. */
  secrets: Mask;
  /** Whether one of the variables is a secret. */
  hasSecrets: boolean;
  /** What it learns, both hide. */
  credentials: LearningMask;
}

/** A value is a secret by its own name or form, or by the place where `usage` has it. */
export function variableMasks(used: [name: string, value: string][], usage?: object): VariableMasks {
  const places = [Object.fromEntries(used), ...(usage ? [usage] : [])].map((place) =>
    maskSecrets(JSON.stringify(place)),
  );
  const secrets = used.filter(
    ([, value]) =>
      !COMMON_WORD.test(value) && places.some((place) => !place.includes(JSON.stringify(value).slice(1, -1))),
  );
  const credentials = new LearningMask();
  const masking = (known: typeof used): Mask => {
    const mask = createMask(known) ?? String;
    return (text) => mask(credentials.text(text));
  };
  return { all: masking(used), secrets: masking(secrets), hasSecrets: secrets.length > 0, credentials };
}
