// Amazon Bedrock: Claude through InvokeModel, and other models through its OpenAI-compatible routes.
import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk/client";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { OpenAI } from "openai/client";
import { type AwsCredentialIdentity, bedrock } from "openai/providers/bedrock/aws";
import type { Environment } from "../../system/environment.ts";
import { anthropic } from "../anthropic.ts";
import { chat } from "../chat.ts";
import type { Endpoint, Format, Post } from "../format.ts";
import { responses } from "../responses.ts";
import { awsRegion } from "./places.ts";
import { CLIENT_OPTIONS, poster } from "./sdk.ts";
import { type SignIn, shareSettings, signedIn } from "./sign-in.ts";

/** Without credentials, it sends the endpoint's key. */
type Connect = (endpoint: Endpoint, region: string, credentials?: AwsCredentialIdentity) => Post;

const connectClaude: Connect = (endpoint, awsRegion, credentials) => {
  const client = new AnthropicBedrock({
    ...CLIENT_OPTIONS,
    baseURL: endpoint.url,
    awsRegion,
    apiKey: endpoint.key ?? null,
    providerChainResolver: credentials && (async () => async () => credentials),
    openTelemetry: false,
  });
  return poster(client, "/v1/messages", endpoint);
};

const connectOthers =
  (path: string): Connect =>
  (endpoint, region, credentials) => {
    const baseURL = `${endpoint.url.replace(/\/$/, "")}/openai/v1`;
    const auth = credentials ? { credentialProvider: () => credentials } : { apiKey: endpoint.key };
    const provider = bedrock({ endpoint: "runtime", baseURL, region, ...auth });
    return poster(new OpenAI({ ...CLIENT_OPTIONS, provider }), path, endpoint);
  };

function route(model: string): [Format, Connect] {
  // The ARN of an application inference profile does not name its model, and only InvokeModel takes one.
  if (/anthropic\.|^arn:/.test(model)) return [anthropic, connectClaude];
  if (/openai\.gpt-\d/.test(model)) return [responses, connectOthers("/responses")];
  return [chat, connectOthers("/chat/completions")];
}

function awsSignIn(env: Environment): SignIn<AwsCredentialIdentity> {
  shareSettings(env, /^AWS_/);
  const [accessKeyId, secretAccessKey, sessionToken] = [
    "ACCESS_KEY_ID",
    "SECRET_ACCESS_KEY",
    "SESSION_TOKEN",
  ].map((name) => env[`AWS_${name}`]?.trim() || undefined);
  return {
    credentials:
      accessKeyId && secretAccessKey
        ? async () => ({ accessKeyId, secretAccessKey, sessionToken })
        : defaultProvider(),
    token: (credentials) => credentials.sessionToken,
    hint: "Set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.",
  };
}

export function bedrockFormat(model: string, env: Environment): Format {
  const [format, connect] = route(model);
  const region = awsRegion(env);
  return {
    ...format,
    connect: (endpoint) =>
      endpoint.key
        ? connect(endpoint, region)
        : signedIn(endpoint, awsSignIn(env), (credentials) => connect(endpoint, region, credentials)),
  };
}
