// What the cluster's nodes are like: whether a partition is one for cards, and how they reach this machine.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { hostname } from "node:os";
import { listNodes } from "./commands.js";

/** `meant`: the partition is there for its cards. `present`: it has some, but may have been chosen for its cores. */
export type PartitionCards = "meant" | "present" | "none";

/** `names` is as sbatch takes it. Without it, Slurm's default partition counts. */
export async function cardsOfPartition(names: string | undefined): Promise<PartitionCards> {
  const nodes = await listNodes();
  const own = nodes.filter(({ partition, isDefault }) => (names ? names.split(",").includes(partition) : isDefault));
  if (!own.some(({ hasCards }) => hasCards)) return "none";
  const isSetApart = own.every(({ hasCards }) => hasCards) && nodes.some(({ hasCards }) => !hasCards);
  return isSetApart || own.every(({ partition }) => /gpu/i.test(partition)) ? "meant" : "present";
}

/** Nothing is sent: connecting a datagram socket only chooses the route. */
async function addressFacing(node: string): Promise<string | undefined> {
  const socket = createSocket("udp4");
  try {
    socket.connect(9, node);
    await once(socket, "connect");
    return socket.address().address;
  } catch {
    return undefined;
  } finally {
    socket.close();
  }
}

/** This machine's address on the nodes' network. A login node's name often stands for its public one. */
export async function addressForNodes(): Promise<string> {
  const nodes = [...new Set((await listNodes()).map(({ address }) => address))].filter((node) => node !== hostname());
  const addresses = await Promise.all(nodes.slice(0, 3).map(addressFacing));
  const found = addresses.flatMap((address) => address ?? []);
  return found.find((address) => !address.startsWith("127.")) ?? found[0] ?? hostname();
}
