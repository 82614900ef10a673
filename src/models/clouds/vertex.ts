// Google's Vertex AI: Claude in its own format, and Gemini and other models as Chat Completions.
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk/client";
import { type AuthClient, GoogleAuth, OAuth2Client } from "google-auth-library";
import type { Environment } from "../../system/environment.ts";
import { anthropic } from "../anthropic.ts";
import { chat } from "../chat.ts";
import type { Endpoint, Format, Post } from "../format.ts";
import { postTo } from "../post.ts";
import { googlePlace } from "./places.ts";
import { CLIENT_OPTIONS, poster } from "./sdk.ts";
import { renaming, type SignIn, shareSettings, signedIn } from "./sign-in.ts";

interface Credentials {
  authClient: AuthClient;
  /** The token, and the project to bill if the credentials name one. */
  headers: Headers;
}

function googleSignIn(key: string | undefined, env: Environment): SignIn<Credentials> {
  shareSettings(env, /^(GOOGLE_|GCE_|METADATA_SERVER_DETECTION$)/);
  const auth = new GoogleAuth({
    scopes: "https://www.googleapis.com/auth/cloud-platform",
    projectId: googlePlace(env).project,
    authClient: key ? new OAuth2Client({ credentials: { access_token: key } }) : undefined,
  });
  return {
    async credentials() {
      const authClient = await auth.getClient();
      return { authClient, headers: await authClient.getRequestHeaders() };
    },
    token: ({ headers }) => headers.get("authorization")?.replace("Bearer ", ""),
    hint: "Run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS.",
  };
}

type Connect = (endpoint: Endpoint, env: Environment, credentials: Credentials) => Post;

const connectClaude: Connect = (endpoint, env, { authClient }) => {
  const { project: projectId, location: region } = googlePlace(env);
  const options = { baseURL: endpoint.url, projectId, region, authClient, openTelemetry: false } as const;
  return poster(new AnthropicVertex({ ...CLIENT_OPTIONS, ...options }), "/v1/messages", endpoint);
};

const connectOthers: Connect = (endpoint, env, { headers }) => {
  const { project, location } = googlePlace(env);
  const path = `/projects/${project}/locations/${location}/endpoints/openapi/chat/completions`;
  const model = endpoint.model.includes("/") ? endpoint.model : `google/${endpoint.model}`;
  return renaming(model, postTo(endpoint, path, Object.fromEntries(headers)));
};

export function vertexFormat(model: string, env: Environment): Format {
  const [format, connect] = model.startsWith("claude-") ? [anthropic, connectClaude] : [chat, connectOthers];
  return {
    ...format,
    connect: (endpoint) =>
      signedIn(endpoint, googleSignIn(endpoint.key, env), (credentials) =>
        connect(endpoint, env, credentials),
      ),
  };
}
