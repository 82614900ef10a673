// Reads a JSON Schema as far as a form needs to.
import type { JsonSchema } from "../../wire/content.ts";
import { isRecord } from "../../wire/json.ts";

/** Where a schema lies: in which document, and under which references. */
export interface Scope {
  root: JsonSchema;
  entered: string[];
}

/**
 * Follows a reference and drops the choice of null, which leaves most generated schemas with one plain type.
 * A schema inside itself becomes one that says nothing, since its form would have no end.
 */
export function plain(given: unknown, scope: Scope): [JsonSchema, Scope] {
  const { $ref, anyOf, oneOf, allOf, ...own }: JsonSchema = isRecord(given) ? given : {};
  if (typeof $ref === "string") {
    if (scope.entered.includes($ref)) return [own, scope];
    const target = $ref
      .split("/")
      .slice(1)
      .reduce<unknown>((part, name) => Object(part)[name], scope.root);
    return plain({ ...Object(target), ...own }, { ...scope, entered: [...scope.entered, $ref] });
  }
  const options = [anyOf ?? oneOf ?? allOf]
    .flat()
    .filter(isRecord)
    .filter(({ type }) => type !== "null");
  if (options.length === 1) return plain({ ...options[0], ...own }, scope);
  if (options.length > 1 && options.every((option) => "const" in option)) {
    return [{ ...own, enum: options.map((option) => option.const) }, scope];
  }
  const [type, ...others] = [own.type].flat().filter((each) => each !== "null");
  return [{ ...own, type: others.length === 0 ? type : undefined }, scope];
}
