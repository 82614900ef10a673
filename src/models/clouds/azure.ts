// Azure OpenAI and Microsoft Foundry, which serve the makers' own formats under one address.
import type { Environment } from "../../system/environment.ts";
import { anthropic } from "../anthropic.ts";
import { connectAnthropic } from "../anthropic-client.ts";
import { chat } from "../chat.ts";
import type { Endpoint, Format, Post } from "../format.ts";
import { postTo, type RequestHeaders } from "../post.ts";
import { responses } from "../responses.ts";
import { azureNames } from "./places.ts";
import { renaming, type SignIn, shareSettings, signedIn } from "./sign-in.ts";

interface Route {
  format: Format;
  connect(endpoint: Endpoint, path: string, headers: RequestHeaders): Post;
  path: string;
  keyHeader: string;
}

const CLAUDE: Route = {
  format: anthropic,
  connect: connectAnthropic,
  path: "/anthropic/v1/messages",
  keyHeader: "x-api-key",
};
const GPT: Route = {
  format: responses,
  connect: postTo,
  path: "/openai/v1/responses",
  keyHeader: "api-key",
};
const OTHERS: Route = { ...GPT, format: chat, path: "/openai/v1/chat/completions" };

function routeOf(model: string): Route {
  if (model.startsWith("claude-")) return CLAUDE;
  return /^(gpt-(?!oss)|o\d|chat-latest)/.test(model) ? GPT : OTHERS;
}

async function entraSignIn(env: Environment): Promise<SignIn<string>> {
  shareSettings(env, /^AZURE_/);
  const { ClientSecretCredential, DefaultAzureCredential, getBearerTokenProvider } = await import(
    "@azure/identity"
  );
  const { AZURE_TENANT_ID: tenant, AZURE_CLIENT_ID: client, AZURE_CLIENT_SECRET: secret } = env;
  let getToken: (() => Promise<string>) | undefined;
  return {
    credentials() {
      getToken ??= getBearerTokenProvider(
        tenant && client && secret
          ? new ClientSecretCredential(tenant, client, secret)
          : new DefaultAzureCredential(),
        "https://ai.azure.com/.default",
      );
      return getToken();
    },
    token: (token) => token,
    hint: "Set AZURE_OPENAI_API_KEY, or sign in with Microsoft Entra ID, as with az login.",
  };
}

export async function azureFormat(name: string, env: Environment, key: string | undefined): Promise<Format> {
  const { model, deployment } = azureNames(name);
  const { format, connect, path, keyHeader } = routeOf(model);
  const post = (endpoint: Endpoint, headers: RequestHeaders): Post =>
    renaming(deployment, connect(endpoint, path, headers));
  if (key)
    return { ...format, connect: (endpoint) => post(endpoint, { authorization: null, [keyHeader]: key }) };
  const signIn = await entraSignIn(env);
  return {
    ...format,
    connect: (endpoint) =>
      signedIn(endpoint, signIn, (token) => post(endpoint, { authorization: `Bearer ${token}` })),
  };
}
