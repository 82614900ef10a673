// A bundle as an OCI artifact: an image manifest whose one layer is the archive that `ab pack` writes.
import { type Static, Type } from "@sinclair/typebox";
import { Check } from "@sinclair/typebox/value";
import { sha256 } from "../../../system/ids.ts";
import { readAtMost } from "../../../system/streams.ts";
import { Failure } from "../../../wire/failure.ts";
import { tryParse } from "../../../wire/json.ts";
import { digestOf } from "../../archive/format.ts";
import { receive, wrongDigest } from "../../archive/receive.ts";
import { findUnpacked } from "../../archive/unpack.ts";
import { MIB } from "../../limits.ts";
import type { Manifest } from "../../types.ts";
import type { OciAddress } from "../address.ts";
import { nextUrl, unreachable } from "../request.ts";
import type { Version } from "../version.ts";
import { Repository, withQuery } from "./registry.ts";

const MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json";
/** It also serves as the artifact's type, in a way that registries older than OCI 1.1 take. */
const CONFIG_TYPE = "application/vnd.agent-bundle.config.v1+json";
const LAYER_TYPE = "application/vnd.agent-bundle.archive.v1.tar+gzip";
/** A registry answers 404 for a kind that is not accepted, which would hide that the name is an image's. */
const ACCEPTED = [
  MANIFEST_TYPE,
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
];
const TITLE = "org.opencontainers.image.title";
const MANIFEST_BYTES = 4 * MIB;

const Descriptor = Type.Object({
  mediaType: Type.String(),
  digest: Type.String({ pattern: "^sha256:[0-9a-f]{64}$" }),
  size: Type.Integer({ minimum: 0 }),
  annotations: Type.Optional(Type.Record(Type.String(), Type.String())),
});
type Descriptor = Static<typeof Descriptor>;

const ImageManifest = Type.Object({ layers: Type.Array(Descriptor) });

export async function findInRegistry(address: OciAddress): Promise<Version> {
  const { pin, tag, shown, registry } = address;
  const repository = new Repository(address, "pull");
  const response = await repository.request(`manifests/${pin ?? tag}`, {
    headers: { accept: ACCEPTED.join(", ") },
  });
  const { bytes, isWhole } = await readAtMost(response.body, MANIFEST_BYTES).catch((cause) => {
    throw unreachable(registry, "its answer was cut off", cause);
  });
  if (!isWhole) throw notBundle(shown);
  const revision = `sha256:${sha256(bytes)}`;
  const expected = pin ?? response.headers.get("docker-content-digest");
  if (expected?.startsWith("sha256:") && expected !== revision) throw wrongDigest(shown, revision, expected);

  const { digest, size } = archiveIn(bytes, shown);
  const hex = digest.slice("sha256:".length);
  return {
    revision,
    download: async () =>
      findUnpacked(hex) ??
      receive((await repository.request(`blobs/${digest}`)).body, { name: shown, sha256: hex, size }),
  };
}

/** Another tool, such as `oras push`, gives the archive a type of its own, and its file's name for a title. */
function archiveIn(bytes: Buffer, shown: string): Descriptor {
  const manifest = tryParse(bytes.toString());
  const [layer, another] = (Check(ImageManifest, manifest) ? manifest.layers : []).filter(
    ({ mediaType, annotations }) =>
      mediaType === LAYER_TYPE || /\.(tgz|tar\.gz)$/.test(annotations?.[TITLE] ?? ""),
  );
  if (!layer || another) throw notBundle(shown);
  return layer;
}

const notBundle = (shown: string): Failure =>
  new Failure("BUNDLE_NOT_FOUND", `${shown} is not a bundle`, { hint: "`ab push` publishes one." });

/** Gives the manifest's digest. It has no time in it, so the same files always give the same one. */
export async function pushArchive(
  address: OciAddress,
  archive: { path: string; name: string },
  { id, version, description }: Manifest,
): Promise<string> {
  const repository = new Repository(address, "pull,push");
  const config = JSON.stringify({ id, version });
  const manifest = JSON.stringify({
    schemaVersion: 2,
    mediaType: MANIFEST_TYPE,
    config: await upload(repository, CONFIG_TYPE, new Blob([config]), sha256(config)),
    layers: [
      {
        ...(await upload(repository, LAYER_TYPE, Bun.file(archive.path), digestOf(archive.path))),
        annotations: { [TITLE]: archive.name },
      },
    ],
    annotations: {
      "org.opencontainers.image.version": version,
      "org.opencontainers.image.description": description ?? undefined,
    },
  });
  const headers = { "content-type": MANIFEST_TYPE };
  await repository.request(`manifests/${address.tag}`, { method: "PUT", headers, body: manifest });
  return `sha256:${sha256(manifest)}`;
}

/** In one piece, which every registry must take. It checks the digest. */
async function upload(
  repository: Repository,
  mediaType: string,
  body: Blob,
  hex: string,
): Promise<Descriptor> {
  const digest = `sha256:${hex}`;
  const existing = await repository.request(`blobs/${digest}`, { method: "HEAD" }, 404);
  if (!existing.ok) {
    const started = await repository.request("blobs/uploads/", { method: "POST" });
    const location = nextUrl(started.headers.get("location") ?? "", new URL(started.url));
    const headers = { "content-type": "application/octet-stream" };
    await repository.request(withQuery(location, new URLSearchParams({ digest })), {
      method: "PUT",
      headers,
      body,
    });
  }
  return { mediaType, digest, size: body.size };
}
