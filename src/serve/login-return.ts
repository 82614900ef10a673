// The page that a user's browser comes back to from an MCP server's login. It stores nothing and trusts nobody: it
// hands its address to the chat in the same browser, which answers the question with it as the signed-in user.
import { LOGIN_CHANNEL } from "../wire/serving/logins.ts";

const SCRIPT = `
const address = location.href;
history.replaceState(null, "", location.pathname);
document.querySelector("input").value = address;
const channel = new BroadcastChannel("${LOGIN_CHANNEL}");
channel.onmessage = ({ data }) => {
  if (data.taken !== address) return;
  document.body.textContent = "You can close this page and return to the chat.";
  close();
};
channel.postMessage({ address });
`;

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>Finish logging in</title>
<h1>Finish logging in</h1>
<p>If you began this login yourself, in another browser or program, paste this address into that chat's question.</p>
<input aria-label="Address" size="60" readonly>
<p><strong>If somebody sent you the link, close this page.</strong> Whoever you give the address to can act as you.</p>
<script>${SCRIPT}</script>
</html>`;

export function loginReturnPage(): Response {
  const script = `'sha256-${Bun.CryptoHasher.hash("sha256", SCRIPT, "base64")}'`;
  const headers = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": `default-src 'none'; script-src ${script}; frame-ancestors 'none'`,
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
  };
  return new Response(PAGE, { headers });
}
