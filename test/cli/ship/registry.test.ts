import { afterAll, beforeAll, expect, test } from "bun:test";
import { appendFileSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { importPKCS8, SignJWT } from "jose";
import { makeBundle, runAb, scratch } from "../../support/ab.ts";
import { describeWith } from "../../support/programs.ts";
import {
  BASIC,
  inspect,
  listen,
  makeCertificate,
  PASSWORD,
  refusal,
  refused,
  startRegistry,
} from "./support.ts";

const push = (address, env, prompt = "One.") =>
  runAb(["push", address, makeBundle({ "AGENTS.md": prompt })], { env });
const docker = (config) => ({ DOCKER_CONFIG: scratch({ "config.json": config }) });
const loggedIn = (key, password = PASSWORD) =>
  docker({ auths: { [key]: { auth: btoa(`ann:${password}`) } } });

function withHelper(config, host, answer) {
  const script = `#!/bin/sh\n[ "$1 $(cat)" = "get ${host}" ] && echo '${JSON.stringify(answer)}'\n`;
  return {
    ...docker(config),
    PATH: scratch({ "docker-credential-test": script }) + delimiter + process.env.PATH,
  };
}

describeWith("docker-registry", "a registry", () => {
  let open: Awaited<ReturnType<typeof startRegistry>>;
  beforeAll(async () => {
    open = await startRegistry();
  });
  afterAll(() => open.stop());

  test("a tag follows each push, a digest stays, and both work once the registry is gone", async () => {
    const { host, stop } = await startRegistry();
    const [tag, env] = [`oci://${host}/team/agent:v1`, { HOME: scratch() }];
    const first = (await push(tag)).stdout.trim();
    expect((await push(tag)).stdout.trim()).toBe(first);
    expect(await inspect(tag, env)).toMatchObject({ systemPrompt: "One.", origin: { pinned: first } });
    await push(tag, {}, "Two.");
    expect((await inspect(tag, env)).systemPrompt).toBe("Two.");

    await stop();
    expect(await inspect(first, env)).toMatchObject({ systemPrompt: "One.", stderr: "" });
    expect(await inspect(tag, env)).toMatchObject({
      systemPrompt: "Two.",
      stderr: expect.stringMatching(/last copy/),
    });
    expect(await refusal(tag)).toEqual(refused(/cannot be reached/));
  });

  test("a manifest or an archive that differs from its digest is refused", async () => {
    const pinned = (await push(`oci://${open.host}/altered`, {}, "To be altered.")).stdout.trim();
    const stored = (digest) => {
      const hex = digest.split(":").at(-1);
      return join(open.folder, "docker/registry/v2/blobs/sha256", hex.slice(0, 2), hex, "data");
    };
    const { layers } = JSON.parse(readFileSync(stored(pinned), "utf8"));
    await Bun.write(stored(layers[0].digest), Buffer.alloc(layers[0].size));
    expect(await refusal(pinned)).toEqual(refused(`has the digest sha256:\\w+, not ${layers[0].digest}`));
    appendFileSync(stored(pinned), " ");
    expect(await refusal(pinned)).toEqual(refused(`has the digest sha256:\\w+, not ${pinned.split("@")[1]}`));
    expect(await refusal(`oci://${open.host}/altered@sha256:${"0".repeat(64)}`)).toEqual(
      refused(/was not found/),
    );
  });

  test("a password comes from Docker's config.json or its helpers, over TLS", async () => {
    const tls = await makeCertificate();
    const hash = Bun.password.hashSync(PASSWORD, { algorithm: "bcrypt", cost: 4 });
    const path = join(scratch({ users: `ann:${hash}\n` }), "users");
    const { host, stop } = await startRegistry({ tls, auth: { htpasswd: { realm: "test", path } } });
    const [tag, ca] = [`oci://${host}/private`, { NODE_EXTRA_CA_CERTS: tls.certificate }];

    expect(await refusal(tag)).toEqual(refused(/certificate .* is not trusted[\s\S]*NODE_EXTRA_CA_CERTS/));
    expect((await push(tag, ca)).stderr).toContain("needs a login to push to");
    expect((await push(tag, { ...ca, ...loggedIn(host) })).code).toBe(0);
    expect(await refusal(tag, ca)).toEqual(refused(`needs a login to pull[\\s\\S]*docker login ${host}`));
    expect(await refusal(tag, { ...ca, ...loggedIn("127.0.0.1:1") })).toEqual(refused(/needs a login/));
    expect(await refusal(tag, { ...ca, ...loggedIn(host, "wrong") })).toEqual(
      refused(/login .* may not pull/),
    );
    expect(await refusal(tag, { ...ca, ...docker({ credsStore: "absent" }) })).toEqual(
      refused(/absent.* not on PATH/),
    );

    const answer = { Username: "ann", Secret: PASSWORD };
    for (const env of [
      { ...loggedIn(`https://${host}/v2/`), SSL_CERT_FILE: tls.certificate },
      { ...ca, ...withHelper({ credsStore: "test" }, host, answer) },
      { ...ca, ...withHelper({ credsStore: "absent", credHelpers: { [host]: "test" } }, host, answer) },
    ]) {
      expect((await inspect(tag, env)).systemPrompt).toBe("One.");
    }
    await stop();
  });

  test("a token service gives tokens for a password, an identity token, or to anybody", async () => {
    const { key, certificate } = await makeCertificate();
    const x5c = [readFileSync(certificate, "utf8").replace(/-----.*-----|\s/g, "")];
    const signingKey = await importPKCS8(readFileSync(key, "utf8"), "RS256");
    using service = listen(async (request) => {
      const isPost = request.method === "POST";
      const form = new URLSearchParams(isPost ? await request.text() : new URL(request.url).search);
      const isAnn = isPost
        ? form.get("grant_type") === "refresh_token" && form.get("refresh_token") === "made-up-identity"
        : request.headers.get("authorization") === BASIC;
      const [type, name, wanted] = form.get("scope").split(":");
      const actions = wanted.split(",").filter((action) => isAnn || (name === "public" && action === "pull"));
      const token = await new SignJWT({
        iss: "test",
        aud: form.get("service"),
        access: [{ type, name, actions }],
      })
        .setProtectedHeader({ alg: "RS256", x5c })
        .setExpirationTime("5m")
        .sign(signingKey);
      return Response.json(isPost ? { access_token: token } : { token });
    });
    const token = {
      realm: `${service.url}token`,
      service: "registry",
      issuer: "test",
      rootcertbundle: certificate,
    };
    const { host, stop } = await startRegistry({ auth: { token } });
    const identity = docker({ auths: { [host]: { identitytoken: "made-up-identity" } } });

    expect((await push(`oci://${host}/public`)).stderr).toContain("needs a login");
    expect((await push(`oci://${host}/public`, loggedIn(host))).code).toBe(0);
    expect((await push(`oci://${host}/private`, identity)).code).toBe(0);
    expect((await inspect(`oci://${host}/public`, docker({ credsStore: "absent" }))).systemPrompt).toBe(
      "One.",
    );
    expect(await refusal(`oci://${host}/private`)).toEqual(refused(/needs a login/));
    const helper = withHelper({ credsStore: "test" }, host, {
      Username: "<token>",
      Secret: "made-up-identity",
    });
    expect((await inspect(`oci://${host}/private`, helper)).systemPrompt).toBe("One.");
    await stop();
  });

  test("the storage that a registry redirects to gets no login, even if it asks", async () => {
    await push(`oci://${open.host}/stored`);
    const relay = ({ url, headers }) => fetch(`http://${open.host}${new URL(url).pathname}`, { headers });
    const challenge = () => new Response("", { status: 401, headers: { "www-authenticate": "Basic" } });
    const seen = [];
    using storage = listen((request) =>
      seen.push(request.headers.get("authorization")) > 1 ? challenge() : relay(request),
    );
    using front = listen((request) => {
      if (request.headers.get("authorization") !== BASIC) return challenge();
      const { pathname } = new URL(request.url);
      return pathname.includes("/blobs/")
        ? Response.redirect(storage.url.origin + pathname, 307)
        : relay(request);
    });
    const [address, env] = [`oci://${front.url.host}/stored`, loggedIn(front.url.host)];
    expect((await inspect(address, env)).systemPrompt).toBe("One.");
    expect(await refusal(address, env)).toEqual(refused(/401/));
    expect(seen).toEqual([null, null]);
  });
});
