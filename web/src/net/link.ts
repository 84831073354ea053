// A way for datagrams to the gateway that served the page.

export type Transport = "webtransport" | "websocket";

/** The most that WebTransport carries before it has measured the path, at an MTU of 1,280. */
export const MAX_DATAGRAM_BYTES = 1169;

/** Where UDP is blocked, WebTransport stays silent for much longer. */
const WEBTRANSPORT_TIMEOUT_MS = 3000;
const TIMEOUT_MS = 10_000;
/** Beyond this, a WebSocket's datagrams are dropped: they would be stale when they left. */
const MAX_UNSENT_BYTES = 2048;
/** What may wait in WebTransport while the worker is busy. The default is one datagram. */
const MAX_WAITING_DATAGRAMS = 32;

/** Its message is a sentence for the player. Trying again may help. */
export class LinkError extends Error {}

export interface Link {
  readonly transport: Transport;
  /** Whether the server was answering the gateway when this was opened. */
  readonly serverAnswers: boolean;
  send: (datagram: Uint8Array<ArrayBuffer>) => void;
  /** Lets what was sent leave first. */
  close: () => void;
}

export interface LinkListener {
  receive: (datagram: Uint8Array) => void;
  closed: () => void;
}

/** `gateway.json`. */
interface Gateway {
  path: string;
  certificateHash: number[] | null;
  loopback: string | null;
  serverAnswers: boolean;
  obstacle: string | null;
}

/** Opens the first of `transports` that works. `base` is the page's address. */
export async function openLink(
  base: string,
  transports: Transport[],
  listener: LinkListener,
): Promise<Link> {
  const gateway = await describeGateway(base);
  if (gateway.obstacle) throw new LinkError(gateway.obstacle);
  for (const transport of transports) {
    const open = transport === "webtransport" ? openWebTransport : openWebSocket;
    const link = await open(gateway, listener).catch(() => undefined);
    if (link) return link;
  }
  throw new LinkError(
    transports.includes("websocket")
      ? "The gateway did not take the connection."
      : "WebTransport does not work here. It needs HTTPS or localhost, and UDP.",
  );
}

async function describeGateway(base: string): Promise<Gateway> {
  try {
    const response = await fetch(new URL("gateway.json", base), {
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return (await response.json()) as Gateway;
  } catch {
    throw new LinkError("The gateway cannot be reached.");
  }
}

async function openWebTransport(gateway: Gateway, listener: LinkListener): Promise<Link> {
  const url = new URL(gateway.path, location.href);
  const port = url.port || (url.protocol === "http:" ? "80" : "443");
  const loopback = gateway.loopback?.includes(":") ? "[::1]" : "127.0.0.1";
  const host = url.hostname === "localhost" && gateway.certificateHash ? loopback : url.hostname;
  const hashes = gateway.certificateHash && [
    { algorithm: "sha-256", value: new Uint8Array(gateway.certificateHash) },
  ];
  const session = new WebTransport(
    `https://${host}:${port}${url.pathname}`,
    hashes ? { serverCertificateHashes: hashes } : {},
  );
  const ended = session.closed.catch(() => undefined);
  const timer = setTimeout(() => session.close(), WEBTRANSPORT_TIMEOUT_MS);
  await session.ready.finally(() => clearTimeout(timer));
  void ended.then(listener.closed);

  // Newer browsers have `createWritable` in place of `writable`.
  const datagrams: WebTransportDatagramDuplexStream & { createWritable?: () => WritableStream } =
    session.datagrams;
  datagrams.incomingHighWaterMark = datagrams.outgoingHighWaterMark = MAX_WAITING_DATAGRAMS;
  const writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
  const reader = (datagrams.readable as ReadableStream<Uint8Array>).getReader();
  // `ended` reports every failure.
  const ignore = (): undefined => undefined;
  void (async () => {
    for (;;) {
      const datagram = (await reader.read().catch(ignore))?.value;
      if (!datagram) return;
      listener.receive(datagram);
    }
  })();
  return {
    serverAnswers: gateway.serverAnswers,
    transport: "webtransport",
    send(datagram) {
      if ((writer.desiredSize ?? 0) > 0) writer.write(datagram).catch(ignore);
    },
    // Closing throws away the datagrams that either end still holds.
    close: () => setTimeout(() => session.close(), 250),
  };
}

async function openWebSocket(gateway: Gateway, listener: LinkListener): Promise<Link> {
  const socket = new WebSocket(new URL(gateway.path, location.href).href.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  const timer = setTimeout(() => socket.close(), TIMEOUT_MS);
  await new Promise((resolve, reject) => {
    socket.onopen = resolve;
    socket.onclose = reject;
  }).finally(() => clearTimeout(timer));
  socket.onclose = listener.closed;
  socket.onmessage = (event: MessageEvent<ArrayBuffer>) =>
    listener.receive(new Uint8Array(event.data));
  return {
    serverAnswers: gateway.serverAnswers,
    transport: "websocket",
    send(datagram) {
      const hasRoom = socket.bufferedAmount < MAX_UNSENT_BYTES;
      if (socket.readyState === WebSocket.OPEN && hasRoom) socket.send(datagram);
    },
    close: () => socket.close(),
  };
}
