// A remote worker's connections to Redis, as streams of one HTTP/2 session over ssh's own pipes. Unlike a forwarded port,
// this needs no leave from the host's sshd, opens nothing to the host's other users, and ends when either side does.
import { connect, createServer, type Http2Session, type Http2Stream } from "node:http2";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { Duplex, pipeline, type Readable, type Writable } from "node:stream";
import type { WorkerOptions } from "../../../workers/serve.js";
import { lockMs } from "../../queue/redis/client.js";

const [CONTROL, REDIS] = ["/control", "/redis"];
/** With the default of 64 KB, a checkpoint would crawl over a distant link. */
const WINDOW_BYTES = 4 * 2 ** 20;
const OPTIONS = { settings: { initialWindowSize: WINDOW_BYTES }, maxSessionMemory: 256 };
const BEAT_MS = 1000;

/** `isTunnelled` is false for a Redis behind Sentinel, whose address may change. */
export type ToHost = { start: WorkerOptions; isTunnelled: boolean } | { leave: true };
export type FromHost = { notice: string } | { ready: true };

/** One end of the stream that carries lines of JSON, and by which each side knows that the other is there. */
export interface Control<Sent> {
  send(message: Sent): void;
}

export interface TunnelEnd<Received> {
  input: Readable;
  output: Writable;
  received(message: Received): void;
  /** The other side has gone, or has been silent for so long that its trials have passed to other workers. */
  lost(): void;
}

function join(stream: Http2Stream, socket: Socket): void {
  pipeline(stream, socket, stream, () => {
    stream.destroy();
    socket.destroy();
  });
}

function pipesOf({ input, output }: TunnelEnd<never>): Duplex {
  return Duplex.from({ readable: input, writable: output }).on("error", () => {});
}

/** Beats are counted, not timed, so that a process which was itself suspended does not blame the link. */
function watch(session: Http2Session, end: TunnelEnd<never>, beat: () => void): void {
  let silentBeats = 0;
  end.input.on("data", () => {
    silentBeats = 0;
  });
  const beating = setInterval(() => {
    if (++silentBeats * BEAT_MS > lockMs() + 3 * BEAT_MS) end.lost();
    else beat();
  }, BEAT_MS);
  end.input.on("close", () => {
    clearInterval(beating);
    session.destroy();
    end.lost();
  });
  session.on("error", end.lost).setLocalWindowSize(2 * WINDOW_BYTES);
}

function converse<Sent, Received>(stream: Http2Stream, end: TunnelEnd<Received>): Control<Sent> {
  const write = (line: string): void => void (stream.writable && stream.write(`${line}\n`));
  watch(stream.session as Http2Session, end, () => write(""));
  createInterface({ input: stream })
    .on("line", (line) => line && end.received(JSON.parse(line)))
    .on("error", end.lost);
  return { send: (message) => write(JSON.stringify(message)) };
}

/** The coordinator's end. It resolves once the worker's end has answered. */
export function serveTunnel(end: TunnelEnd<FromHost>, dial: () => Socket): Promise<Control<ToHost>> {
  return new Promise((resolve) => {
    const server = createServer(OPTIONS).on("stream", (stream, headers) => {
      stream.respond();
      if (headers[":path"] === CONTROL) resolve(converse(stream, end));
      else join(stream, dial());
    });
    server.emit("connection", pipesOf(end));
  });
}

/** The worker's end. `forward` leads a connection to Redis. */
export function openTunnel(end: TunnelEnd<ToHost>): Control<FromHost> & { forward(socket: Socket): void } {
  const session = connect("http://coordinator", { ...OPTIONS, createConnection: () => pipesOf(end) });
  const open = (path: string): Http2Stream => session.request({ ":method": "POST", ":path": path });
  return { ...converse(open(CONTROL), end), forward: (socket) => join(open(REDIS), socket) };
}
