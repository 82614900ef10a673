// Nothing here calls a model, so no cloud's library is loaded. The calls are in clouds.offline.ts.
import { expect, test } from "bun:test";
import { isGuarded } from "../../src/bundle/variables.ts";
import { operatorFiles } from "../../src/cli/runtime.ts";
import { azureUrl, bedrockUrl, vertexUrl } from "../../src/models/clouds/places.ts";
import { openModel } from "../../src/models/open.ts";
import { NO_USAGE } from "../../src/wire/content.ts";
import { ROOT, runAb, scratch } from "../support/ab.ts";
import { describeWith } from "../support/programs.ts";

const open = (name, env) => openModel({ name, env, chosenBy: "bundle" });
const GOOGLE = { GOOGLE_CLOUD_PROJECT: "demo" };
const AZURE = { AZURE_OPENAI_ENDPOINT: "https://demo.services.ai.azure.com" };

describeWith("bwrap", "with no network but loopback", () => {
  test("the compiled binary calls each cloud", async () => {
    const suite = [process.execPath, "test", "--timeout=60000", "./test/models/clouds.offline.ts"];
    const args = ["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", ...suite];
    const { code, stderr } = await runAb(args, { binary: "bwrap", cwd: ROOT });
    expect(code, stderr).toBe(0);
  }, 180_000);
});

test("a cloud's address follows its region", () => {
  expect(bedrockUrl({ AWS_DEFAULT_REGION: "us-gov-west-1" })).toBe(
    "https://bedrock-runtime.us-gov-west-1.amazonaws.com",
  );
  const locations = [undefined, "eu", "us-east5"];
  expect(locations.map((GOOGLE_CLOUD_LOCATION) => vertexUrl({ ...GOOGLE, GOOGLE_CLOUD_LOCATION }))).toEqual([
    "https://aiplatform.googleapis.com/v1",
    "https://aiplatform.eu.rep.googleapis.com/v1",
    "https://us-east5-aiplatform.googleapis.com/v1",
  ]);
});

test.each(["", "/", "/openai/v1/", "/anthropic/v1/messages", "/api/projects/mine"])(
  "an Azure address may end in %j",
  (path) => {
    for (const root of ["https://demo.openai.azure.com", "https://openai", "https://gateway.test/azure"]) {
      expect(azureUrl(root + path)).toBe(root);
    }
  },
);

test.each([
  ["bedrock/zai.glm-5", {}, "needs AWS_REGION"],
  ["bedrock/zai.glm-5", { AWS_REGION: "example.test/" }, 'AWS_REGION cannot be "example.test/"'],
  ["vertex/gemini-3.5-flash", {}, "needs GOOGLE_CLOUD_PROJECT"],
  ["vertex/gemini-3.5-flash", { ...GOOGLE, GOOGLE_CLOUD_LOCATION: "a/b" }, "GOOGLE_CLOUD_LOCATION cannot be"],
  ["azure/gpt-5.5", {}, "needs the address"],
])("%s with %j is refused", (name, env, words) => {
  expect(() => open(name, env)).toThrow(words);
});

test.each([
  ["bedrock/eu.anthropic.claude-sonnet-5-5", { AWS_REGION: "eu-west-1" }, 0.22],
  ["vertex/claude-sonnet-5-5", GOOGLE, 0.2],
  ["vertex/claude-sonnet-5-5", { ...GOOGLE, GOOGLE_CLOUD_LOCATION: "us-east5" }, undefined],
  ["azure/claude-sonnet-5-5@prod", AZURE, 0.2],
  ["azure/gpt-5.5@prod", AZURE, 0.5],
  ["azure/prod", AZURE, undefined],
])("%s with %j charges %p for 100,000 tokens", (name, env, dollars) => {
  const cost = open(name, env).costOf?.({ ...NO_USAGE, inputTokens: 100_000 });
  expect(cost && Number(cost.toFixed(6))).toBe(dollars);
});

test("a cloud's secrets are kept from a bundle, and its credential files from the sandbox", () => {
  const secrets = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET", "AB_BEDROCK_HEADERS"];
  expect([...secrets, "AWS_REGION"].filter(isGuarded)).toEqual(secrets);
  const folder = scratch({ keys: "AZURE_FEDERATED_TOKEN_FILE=/checkout/token" });
  expect(operatorFiles({ "env-file": `${folder}/keys` })).toContain("/checkout/token");
});
