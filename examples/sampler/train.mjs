// Stands in for a training script. Its loss is lowest at a learning rate of 0.003 and a dropout of 0.2.
import { parseArgs } from "node:util";

const { lr, dropout } = parseArgs({ options: { lr: { type: "string" }, dropout: { type: "string" } } }).values;
console.log(JSON.stringify({ loss: Math.log10(lr / 0.003) ** 2 + 4 * (dropout - 0.2) ** 2 }));
