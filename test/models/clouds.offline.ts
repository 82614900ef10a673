// Run by clouds.test.ts, with no network but loopback. Every case gives made-up credentials, because a cloud's
// library that finds none asks the machine's metadata service.
import { afterEach, describe, expect, test } from "bun:test";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { makeBundle, runAb, scratch } from "../support/ab.ts";
import { startDev } from "../support/dev.ts";
import {
  awsMessage,
  awsSignature,
  awsStream,
  startMockCloud,
  startMockEntra,
} from "../support/mocks/mock-clouds.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";

if (Object.values(networkInterfaces()).some((addresses) => addresses.some(({ internal }) => !internal))) {
  throw new Error("These tests run only where loopback is the only network.");
}

const PROCESS = {
  AWS_EC2_METADATA_DISABLED: "true",
  METADATA_SERVER_DETECTION: "none",
  AZURE_TOKEN_CREDENTIALS: "EnvironmentCredential",
  // None of these is for a cloud.
  ANTHROPIC_API_KEY: "ambient",
  ANTHROPIC_AUTH_TOKEN: "ambient",
  ANTHROPIC_CUSTOM_HEADERS: "x-secret: ambient",
  OPENAI_API_KEY: "ambient",
  OPENAI_ORG_ID: "ambient",
  OPENAI_CUSTOM_HEADERS: "x-secret: ambient",
  AB_ANTHROPIC_HEADERS: "x-secret: ambient",
  AB_OPENAI_HEADERS: "x-secret: ambient",
};

const servers = [];
afterEach(() => Promise.all(servers.splice(0).map((server) => server.stop())));

/** A turn of two requests, with a lone surrogate in the second. All of `variables` come from an `--env-file`. */
async function turn(name, variables, { intercept, env, HOME = scratch() } = {}) {
  const model = startMockModel([
    { text: "Half \ud83d", calls: [{ tool: "read", args: { path: "a.txt" } }] },
    ({ last }) => last.text,
  ]);
  const cloud = startMockCloud(model, intercept);
  servers.push(model, cloud);
  const all = typeof variables === "function" ? variables(cloud.url) : variables;
  const lines = Object.entries(all).map(([variable, value]) => `${variable}="${value}"`);
  const file = join(scratch({ keys: lines.join("\n") }), "keys");
  const args = ["--bundle", makeBundle(), "--model", name, "--env-file", file, "--allow", "read", "-p", "Hi"];
  const cwd = scratch({ "a.txt": "from the café" });
  const result = await runAb(["agent", ...args, "--base-url", cloud.url], {
    cwd,
    env: { ...PROCESS, HOME, ...env },
  });
  expect(JSON.stringify(cloud.requests)).not.toContain("ambient");
  return { ...result, requests: cloud.requests, model };
}

/** Gives the second request, as the cloud got it. */
async function answered(...args) {
  const { code, stdout, stderr, requests, model } = await turn(...args);
  expect([code, model.refusals], stderr).toEqual([0, []]);
  expect(stdout).toContain("from the café");
  return { ...requests.at(-1), model: model.requests.at(-1).model };
}

test.each([
  [
    "bedrock/eu.anthropic.claude-sonnet-5-6",
    { AWS_REGION: "eu-west-1", AWS_ACCESS_KEY_ID: "AKIDMADEUP", AWS_SECRET_ACCESS_KEY: "made-up-secret" },
  ],
  ["azure/gpt-5.5", { AZURE_OPENAI_API_KEY: "made-up-key" }],
])("the Workbench has the request to %s as its client rewrote it", async (name, env) => {
  const model = startMockModel("Hello");
  const cloud = startMockCloud(model);
  servers.push(model, cloud);
  const args = ["--model", name, "--base-url", cloud.url];
  await using dev = await startDev({}, { args, env: { ...PROCESS, ...env } });
  await dev.invoke("agent:main", { prompt: "Hi" });
  const [{ id, gist }] = (await dev.get("/api/calls")).body.calls;
  expect([gist, (await dev.get(`/api/calls/${id}/request`)).body]).toEqual(["Hello", cloud.requests[0].raw]);
  expect(JSON.stringify((await dev.get(`/api/calls/${id}`)).body)).not.toMatch(/made-?up/i);
});

describe("bedrock", () => {
  const CLAUDE = "eu.anthropic.claude-sonnet-5-6";
  const REGION = { AWS_REGION: "eu-west-1" };
  const KEYS = {
    accessKeyId: "AKIDMADEUP",
    secretAccessKey: "made-up-secret",
    sessionToken: "made-up-session",
  };
  const STATIC = {
    ...REGION,
    AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
    AWS_SESSION_TOKEN: KEYS.sessionToken,
  };
  const ROUTES = [
    [CLAUDE, `/model/${CLAUDE}/invoke-with-response-stream`],
    [
      "arn:aws:bedrock:eu-west-1:1:application-inference-profile/a",
      "/model/arn:aws:bedrock:eu-west-1:1:application-inference-profile%2Fa/invoke-with-response-stream",
    ],
    ["global.openai.gpt-6-sol", "/openai/v1/responses"],
    ["openai.gpt-oss-120b-1:0", "/openai/v1/chat/completions"],
  ];

  test.each(ROUTES)("%s is called at %s, with a signature", async (model, path) => {
    const request = await answered(`bedrock/${model}`, { ...STATIC, AB_BEDROCK_HEADERS: "X-Team: blue" });
    expect(request).toMatchObject({ model, path, headers: { "x-team": "blue" } });
    expect(request.headers.authorization).toBe(await awsSignature(request, "eu-west-1", KEYS));
  });

  test.each([CLAUDE, "zai.glm-5"])("%s takes a Bedrock API key", async (model) => {
    const { headers } = await answered(`bedrock/${model}`, {
      ...STATIC,
      AWS_BEARER_TOKEN_BEDROCK: "made-up-key",
    });
    expect(headers.authorization).toBe("Bearer made-up-key");
  });

  test("a profile is read from the user's files", async () => {
    const HOME = scratch({
      ".aws/credentials": "[work]\naws_access_key_id=AKIDWORK\naws_secret_access_key=made-up",
    });
    const request = await answered(`bedrock/${CLAUDE}`, { ...REGION, AWS_PROFILE: "work" }, { HOME });
    const keys = { accessKeyId: "AKIDWORK", secretAccessKey: "made-up" };
    expect(request.headers.authorization).toBe(await awsSignature(request, "eu-west-1", keys));
  });

  test("throttling inside the stream is tried again", async () => {
    const headers = { ":message-type": "exception", ":exception-type": "throttlingException" };
    const intercept = (_, count) => count === 1 && awsStream([awsMessage(headers, { message: "Slow down" })]);
    const { code, requests } = await turn(`bedrock/${CLAUDE}`, STATIC, { intercept });
    expect([code, requests.length]).toEqual([0, 3]);
  });

  test.each([CLAUDE, "zai.glm-5"])(
    "a refusal for %s is shown without the token that it quotes",
    async (model) => {
      const intercept = ({ headers }) =>
        Response.json({ message: `Bad signature for ${headers["x-amz-security-token"]}` }, { status: 403 });
      const { code, stderr } = await turn(`bedrock/${model}`, STATIC, { intercept });
      expect([code, stderr]).toEqual([1, expect.stringContaining("Bad signature for [key]")]);
      expect(stderr).toContain("the account that is signed in");
    },
  );
});

describe("vertex", () => {
  const PLACE = { GOOGLE_CLOUD_PROJECT: "demo", GOOGLE_CLOUD_LOCATION: "us-east5" };
  const ROUTES = [
    [
      "claude-sonnet-5-6",
      "claude-sonnet-5-6",
      "publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict",
    ],
    ["gemini-3.5-flash", "google/gemini-3.5-flash", "endpoints/openapi/chat/completions"],
    ["qwen/qwen3-coder-maas", "qwen/qwen3-coder-maas", "endpoints/openapi/chat/completions"],
  ];

  /** A workload identity, which trades a file's token for Google's. */
  function identity(url) {
    const credentials = {
      type: "external_account",
      audience: "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/b",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: `${url}/google-token`,
      credential_source: { file: join(scratch({ token: "made-up" }), "token") },
      quota_project_id: "payer",
    };
    return { ...PLACE, GOOGLE_APPLICATION_CREDENTIALS: join(scratch({ "c.json": credentials }), "c.json") };
  }

  test.each(ROUTES)("%s is called as %s, with the application's credentials", async (name, model, end) => {
    expect(await answered(`vertex/${name}`, identity)).toMatchObject({
      model,
      path: `/projects/demo/locations/us-east5/${end}`,
      headers: { authorization: "Bearer made-up-google-token", "x-goog-user-project": "payer" },
    });
  });

  test.each(["claude-sonnet-5-6", "gemini-3.5-flash"])("%s takes an access token", async (name) => {
    const { headers } = await answered(`vertex/${name}`, {
      ...PLACE,
      CLOUDSDK_AUTH_ACCESS_TOKEN: "made-up-token",
    });
    expect(headers.authorization).toBe("Bearer made-up-token");
  });

  test("credentials that cannot be used are named as the cause", async () => {
    const file = join(scratch({ "c.json": { type: "service_account", private_key: "made-up" } }), "c.json");
    const variables = { ...PLACE, GOOGLE_APPLICATION_CREDENTIALS: file };
    const { code, stderr, requests } = await turn("vertex/claude-sonnet-5-6", variables);
    expect([code, requests]).toEqual([1, []]);
    expect(stderr).toMatch(/has no credentials that work: .*client_email.*gcloud auth/s);
  });
});

describeWith("openssl", "azure", () => {
  const ROUTES = [
    ["gpt-5.5@prod", "prod", "/openai/v1/responses", "api-key"],
    ["claude-sonnet-5-6", "claude-sonnet-5-6", "/anthropic/v1/messages", "x-api-key"],
    ["grok-4.6", "grok-4.6", "/openai/v1/chat/completions", "api-key"],
  ];

  test.each(ROUTES)("%s is called as %s at %s, with a key", async (name, model, path, header) => {
    const request = await answered(`azure/${name}`, { AZURE_OPENAI_API_KEY: "made-up-key" });
    expect(request).toMatchObject({ model, path, headers: { [header]: "made-up-key" } });
    expect(request.headers.authorization).toBeUndefined();
  });

  test.each(["gpt-5.5", "claude-sonnet-5-6"])("%s signs in with Entra ID, once", async (name) => {
    const entra = await startMockEntra();
    servers.push(entra);
    const variables = {
      ...entra.env,
      AZURE_CLIENT_ID: "made-up-client",
      AZURE_CLIENT_SECRET: "made-up-secret",
    };
    const { headers } = await answered(`azure/${name}`, variables, {
      env: { NODE_EXTRA_CA_CERTS: entra.cert },
    });
    expect([headers.authorization, headers["x-api-key"]]).toEqual(["Bearer made-up-entra-token", undefined]);
    expect(entra.grants).toMatchObject([
      { client_secret: "made-up-secret", scope: expect.stringContaining("https://ai.azure.com/.default") },
    ]);
  });
});
