import { Failure } from "../../../wire/failure.ts";
import type { Assessment } from "../../tool.ts";

export function parseUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new Failure("URL", `${text} is not an http or https URL.`);
  }
  // `https://good.example@evil.example` would pass for the first host, with a person and with a rule.
  if (url.username || url.password) throw new Failure("URL", "A URL must not hold a user name or password.");
  url.hash = "";
  return url;
}

export function assessUrl(text: string): Assessment {
  const url = parseUrl(text);
  const host = url.hostname.replace(/\.$/, "");
  const aliases = [
    host,
    ...["http", "https"].map((scheme) => `${scheme}://${host}${url.pathname}${url.search}`),
  ];
  return { risk: "high", reason: `it sends a request to ${url.host}`, subjects: [url.href], aliases };
}
