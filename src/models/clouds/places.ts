// Where in a cloud a model is called. The operator must say, so a bundle's `defaultModel` alone never
// makes `ab` look for this machine's credentials.
import type { Environment } from "../../system/environment.ts";
import { Failure } from "../../wire/failure.ts";

/** The value becomes part of an address. */
function place(variable: string, value: string | undefined, example: string, pattern: RegExp): string {
  const text = value?.trim();
  if (text && pattern.test(text)) return text;
  const hint = `Run: export ${variable}=${example}`;
  if (text) throw new Failure("BASE_URL_INVALID", `${variable} cannot be "${text}"`, { hint });
  throw new Failure("BASE_URL_MISSING", `the model needs ${variable}, which is not set`, { hint });
}

export const awsRegion = (env: Environment): string =>
  place("AWS_REGION", env.AWS_REGION || env.AWS_DEFAULT_REGION, "us-east-1", /^[a-z]+(-[a-z]+)+-\d+$/);

export const bedrockUrl = (env: Environment): string =>
  `https://bedrock-runtime.${awsRegion(env)}.amazonaws.com`;

export function googlePlace(env: Environment): { project: string; location: string } {
  const { GOOGLE_CLOUD_PROJECT: project, GOOGLE_CLOUD_LOCATION: location } = env;
  return {
    project: place("GOOGLE_CLOUD_PROJECT", project, "my-project", /^\w[\w.:-]*$/),
    location: place("GOOGLE_CLOUD_LOCATION", location || "global", "us-east5", /^[a-z][a-z\d-]*$/),
  };
}

export function vertexUrl(env: Environment): string {
  const { location } = googlePlace(env);
  if (location === "global") return "https://aiplatform.googleapis.com/v1";
  if (location === "us" || location === "eu") return `https://aiplatform.${location}.rep.googleapis.com/v1`;
  return `https://${location}-aiplatform.googleapis.com/v1`;
}

/** Azure's portal shows a resource's address with the path of one API or another. */
export const azureUrl = (given: string): string =>
  given.replace(/(?<!\/)\/(openai|anthropic|api\/projects)(\/.*)?$|\/$/, "");

/** A deployment whose name is not its model's is written `model@deployment`. */
export function azureNames(name: string): { model: string; deployment: string } {
  const [model = name, deployment = model] = name.split("@");
  return { model, deployment };
}
