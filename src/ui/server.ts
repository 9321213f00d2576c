// The dashboard's HTTP server: on loopback, read-only, and closed to pages of other sites.
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { InputError, messageOf } from "../support/errors.js";
import { sha256 } from "../support/hash.js";
import type { Content } from "./content.js";
import { type Route, routesFor, type Source } from "./routes.js";

const DEFAULT_PORT = 7337;
const PREPARE_AFTER_MS = 300;

/** Another name means a site that pointed its own DNS here. Any port will do, since a tunnel may change it. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const HEADERS = {
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; font-src 'self'; " +
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "Cross-Origin-Resource-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cache-Control": "no-cache",
  Allow: "GET, HEAD",
};

type Answer = Content & { status: number };

const refusal = (status: number, reason: string): Answer => ({ status, type: "text/plain", body: `${reason}\n` });

async function answer(
  routes: Map<string, Route>,
  { method, headers, url = "" }: Pick<IncomingMessage, "method" | "headers" | "url">,
): Promise<Answer> {
  if (!LOOPBACK_HOST.test(headers.host ?? "")) return refusal(403, "Open the dashboard at 127.0.0.1 or localhost.");
  if (method !== "GET" && method !== "HEAD") return refusal(405, "The dashboard is read-only.");
  const [path] = url.split("?", 1);
  const route = routes.get(path);
  if (!route) return refusal(404, "There is no such page.");
  try {
    return { status: 200, ...(await route(new URLSearchParams(url.slice(path.length)))) };
  } catch (error) {
    return refusal(error instanceof InputError ? 404 : 500, messageOf(error));
  }
}

function send(request: IncomingMessage, response: ServerResponse, { status, type, body }: Answer): void {
  const headers = { ...HEADERS, "Content-Type": `${type}; charset=utf-8` };
  if (typeof body === "function") {
    // An SVG that a trial wrote may hold a script.
    response.writeHead(status, {
      ...headers,
      "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    });
    // A reader who leaves half way is no error, and a file that cannot be read ends the connection.
    pipeline(body(), response, () => {});
    return;
  }
  const tag = `"${sha256(body)}"`;
  const unchanged = status === 200 && request.headers["if-none-match"] === tag;
  response.writeHead(unchanged ? 304 : status, { ...headers, ETag: tag });
  response.end(unchanged ? undefined : body);
}

async function listen(server: Server, port: number): Promise<void> {
  await once(server.listen(port, "127.0.0.1"), "listening");
}

/** `url` is the page's address. */
export async function serveDashboard(source: Source, port?: number): Promise<{ url: string; server: Server }> {
  const routes = routesFor(source);
  const server = createServer(async (request, response) => send(request, response, await answer(routes, request)));
  try {
    await listen(server, port ?? DEFAULT_PORT);
  } catch (error) {
    if (port !== undefined) {
      throw new InputError(`port ${port} cannot be used (${messageOf(error)}). Name another, or 0 for any free one.`);
    }
    await listen(server, 0);
  }
  // The slowest parts of the first page are worked out while the reader opens their browser, unless that comes first.
  const prepare = (url: string): Promise<Answer> =>
    answer(routes, { method: "GET", headers: { host: "localhost" }, url });
  const waiting = setTimeout(() => prepare("/api/trials").then(() => prepare("/api/importance")), PREPARE_AFTER_MS);
  server.once("connection", () => clearTimeout(waiting));
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, server };
}
