// Carries a remote worker's connections to Redis, and messages, over ssh's own pipes. Unlike a forwarded port, this needs
// no leave from the host's sshd, opens nothing to the host's other users, and ends when either side does.
// A frame is a channel's number, a length, and that many bytes. An empty frame closes its channel.
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import type { WorkerOptions } from "../../../workers/serve.js";
import { lockMs } from "../../queue/redis/client.js";

/** Its frames are JSON, and an empty one is a sign of life. */
const MESSAGES = 0;
const HEADER_BYTES = 8;
const BEAT_MS = 1000;
const NOTHING = Buffer.alloc(0);

/** `isTunnelled` is false for a Redis behind Sentinel, whose address may change. */
export type ToHost = { start: WorkerOptions; isTunnelled: boolean } | { leave: true };
export type FromHost = { notice: string } | { log: string } | { ready: true };

export interface TunnelEnd<Received> {
  input: Readable;
  output: Writable;
  received(message: Received): void;
  /** The other side has been silent for so long that the worker's trials have passed to others. */
  silent(): void;
  /** At the coordinator's end, connects to Redis. */
  dial?(): Socket;
}

export class Tunnel<Sent, Received> {
  private readonly sockets = new Map<number, Socket>();
  private lastChannel = MESSAGES;
  private unread: Buffer = NOTHING;

  constructor(private readonly end: TunnelEnd<Received>) {
    // Beats are counted, not timed, so that a process which was itself suspended does not blame the link.
    let silentBeats = 0;
    const beating = setInterval(() => {
      if (++silentBeats > 3 + lockMs() / BEAT_MS) end.silent();
      else this.write(MESSAGES, NOTHING);
    }, BEAT_MS);
    end.input.on("data", (chunk: Buffer) => {
      silentBeats = 0;
      this.read(chunk);
    });
    end.input.on("close", () => {
      clearInterval(beating);
      for (const socket of this.sockets.values()) socket.destroy();
    });
    end.output.on("drain", () => {
      for (const socket of this.sockets.values()) socket.resume();
    });
  }

  send(message: Sent): void {
    this.write(MESSAGES, Buffer.from(JSON.stringify(message)));
  }

  /** At the worker's end, leads a connection to Redis. The channel opens with its first bytes. */
  forward(socket: Socket): void {
    socket
      .on("error", () => {})
      .once("data", (chunk: Buffer) => {
        this.attach(++this.lastChannel, socket);
        this.write(this.lastChannel, chunk);
      });
  }

  private attach(channel: number, socket: Socket): void {
    this.sockets.set(channel, socket);
    socket
      .on("error", () => {})
      .on("data", (chunk: Buffer) => this.write(channel, chunk) || socket.pause())
      .on("close", () => this.sockets.delete(channel) && this.write(channel, NOTHING));
  }

  /** False if the pipe is full. */
  private write(channel: number, content: Buffer): boolean {
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt32BE(channel, 0);
    header.writeUInt32BE(content.length, 4);
    return this.end.output.write(Buffer.concat([header, content]));
  }

  private read(chunk: Buffer): void {
    this.unread = Buffer.concat([this.unread, chunk]);
    while (this.unread.length >= HEADER_BYTES) {
      const { unread } = this;
      const frameBytes = HEADER_BYTES + unread.readUInt32BE(4);
      if (unread.length < frameBytes) return;
      this.unread = unread.subarray(frameBytes);
      this.deliver(unread.readUInt32BE(0), unread.subarray(HEADER_BYTES, frameBytes));
    }
  }

  private deliver(channel: number, content: Buffer): void {
    if (channel > this.lastChannel && this.end.dial) {
      this.lastChannel = channel;
      this.attach(channel, this.end.dial());
    }
    if (channel === MESSAGES) {
      if (content.length > 0) this.end.received(JSON.parse(`${content}`));
    } else if (content.length > 0) this.sockets.get(channel)?.write(content);
    else this.sockets.get(channel)?.end();
  }
}
