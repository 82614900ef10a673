// Bedrock, Vertex and Azure on loopback. Each checks its own address and envelope, and hands the rest to a mock model.
import { join } from "node:path";
import { Hash } from "@smithy/hash-node";
import { SignatureV4 } from "@smithy/signature-v4";
import { $ } from "bun";
import { scratch } from "../ab.ts";

const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
const withChecksum = (...parts) => {
  const bytes = Buffer.concat(parts);
  return Buffer.concat([bytes, uint32(Bun.hash.crc32(bytes))]);
};

/** One message of AWS's binary event stream. */
export function awsMessage(headers, payload) {
  const fields = Object.entries(headers).map(([name, value]) =>
    Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
  );
  const [head, body] = [Buffer.concat(fields), Buffer.from(JSON.stringify(payload))];
  return withChecksum(withChecksum(uint32(head.length + body.length + 16), uint32(head.length)), head, body);
}

export const awsStream = (messages) =>
  new Response(Buffer.concat(messages), {
    headers: { "content-type": "application/vnd.amazon.eventstream" },
  });

async function asAwsStream(response) {
  if (!response.ok) return response;
  const events = [...(await response.text()).matchAll(/^data: (.*)$/gm)];
  const headers = { ":message-type": "event", ":event-type": "chunk" };
  return awsStream(events.map(([, data]) => awsMessage(headers, { bytes: Buffer.from(data).toBase64() })));
}

/** The `authorization` header that a request must have, worked out from the bytes that arrived. */
export async function awsSignature({ path, headers, raw }, region, credentials) {
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(";");
  const signer = new SignatureV4({
    service: "bedrock",
    region,
    credentials,
    sha256: Hash.bind(null, "sha256"),
  });
  const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));
  const signed = Object.fromEntries(names.map((name) => [name, headers[name]]));
  delete signed["x-amz-content-sha256"];
  return (await signer.sign({ method: "POST", path, headers: signed, body: raw }, { signingDate })).headers
    .authorization;
}

/** `intercept` may answer a request in the cloud's place. */
export function startMockCloud(model, intercept = () => undefined) {
  const requests = [];
  async function answer(incoming) {
    const { pathname: path } = new URL(incoming.url);
    const request = { path, headers: Object.fromEntries(incoming.headers), raw: await incoming.text() };
    if (path === "/google-token")
      return Response.json({ access_token: "made-up-google-token", expires_in: 3600 });
    requests.push(request);
    const own = intercept(request, requests.length);
    if (own) return own;
    const send = (to, body, headers = {}) =>
      fetch(model.url + to, { method: "POST", body, headers: { ...request.headers, ...headers } });

    const [, bedrock, vertex] =
      /^\/model\/([^/]+)\/invoke-with-response-stream$|anthropic\/models\/(.+):streamRawPredict$/.exec(
        path,
      ) ?? [];
    if (!bedrock && !vertex) return send(path, request.raw);
    const { anthropic_version: version, anthropic_beta: betas, ...body } = JSON.parse(request.raw);
    if (!version || "model" in body) return Response.json({ message: "malformed input" }, { status: 400 });
    const response = await send(
      "/v1/messages",
      JSON.stringify({ ...body, model: decodeURIComponent(bedrock ?? vertex), stream: true }),
      { "anthropic-version": version, ...(betas && { "anthropic-beta": betas.join(",") }) },
    );
    return bedrock ? asAwsStream(response) : response;
  }
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: answer });
  return { url: server.url.origin, requests, stop: () => server.stop(true) };
}

/** Microsoft's library signs in only over HTTPS, and asks no other host about an authority of the tenant `adfs`. */
export async function startMockEntra() {
  const folder = scratch();
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(folder, name));
  const subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"];
  await $`openssl req -x509 -newkey rsa:2048 -nodes -keyout ${key} -out ${cert} ${subject}`.quiet();
  const grants = [];
  async function answer(request) {
    const issuer = `${new URL(request.url).origin}/adfs`;
    if (request.method === "GET") {
      const [authorization_endpoint, token_endpoint, jwks_uri] = ["a", "t", "k"].map(
        (end) => `${issuer}/${end}`,
      );
      return Response.json({ issuer, authorization_endpoint, token_endpoint, jwks_uri });
    }
    grants.push(Object.fromEntries(new URLSearchParams(await request.text())));
    return Response.json({ token_type: "Bearer", access_token: "made-up-entra-token", expires_in: 3600 });
  }
  const tls = { key: Bun.file(key), cert: Bun.file(cert) };
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch: answer });
  const env = { AZURE_AUTHORITY_HOST: server.url.origin, AZURE_TENANT_ID: "adfs" };
  return { env, cert, grants, stop: () => server.stop(true) };
}
