// The contract that every backend keeps. It needs the built product and Node alone, so it also runs on a GPU machine.
// Usage: node test/tensor/contract/run.mjs, in the environment of `computeEnvironment`.
import "./generic.mjs";
import * as ops from "./ops.mjs";

// Each op has its least size, one that is no multiple of a vector or a tile, and one that several threads share.
ops.product(1, 1, 1);
ops.product(7, 3, 1);
ops.product(1, 37, 21);
ops.product(29, 35, 131);
ops.product(139, 801, 41);
ops.takeAndMix(1, 1, 1);
ops.takeAndMix(31, 9, 19);
ops.takeAndMix(6, 20, 171);
ops.regularMixtures([1], 1, 0, 1);
ops.regularMixtures([4, 1, 11, 3], 6, 5, 19);
ops.maxPool([1], 1);
ops.maxPool([3, 1, 7, 2], 21);
ops.lstm([1], 2, 1);
ops.lstm([3, 1, 9, 2, 1, 4, 4, 5], 7, 21);
ops.lstm([5, 11, 2], 9, 100);
ops.lstm([6, 1, 9, 3, 7], 5, 200);
ops.greedyTags([1], 3);
ops.greedyTags([4, 1, 9, 2, 6], 21);
ops.greedyTags([7, 3, 12, 5], 200, 19);
ops.scoreRows(1, 6);
ops.scoreRows(53, 19, { extra: true });
ops.scoreRows(53, 21, { width: 35 });
ops.scoreRows(190, 150);
ops.scoreRows(240, 131, { extra: true, width: 18 });
ops.losses([1]);
ops.losses([1, 2, 3, 50, 17, 2, 70]);
ops.layerNormAndGelu(1, 3);
ops.layerNormAndGelu(9, 147);
ops.attention([1], 1, 2);
ops.attention([5, 1, 19], 3, 7);
ops.attention([101], 2, 32);
ops.adamStep([1, 2], 1000);
ops.adamStep([35, 7, 20_001], 5);
