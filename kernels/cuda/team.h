// How the LSTM kernels run whole sequences in one launch, with the recurrent weights in registers.
//
// PARTS neighbouring lanes share a unit, and each holds four vectors' weights for every PARTS-th of the HIDDEN inputs:
// about a hundred registers. A block has UNITS units. Up to a hidden size of 100 that is all of them. Beyond it, TEAM
// blocks work on a sequence together, and hand each other their units' values through global memory at every step.
// They wait for each other, so such a kernel must be launched cooperatively.
#pragma once
#include "job.h"

constexpr int SHARE = (HIDDEN + PARTS - 1) / PARTS;
// An odd number of float4s, so that the parts read from different banks.
constexpr int PART_STRIDE = ((SHARE + 3) / 4 | 1) * 4;
static_assert(PARTS >= 4 && WARP % PARTS == 0 && UNITS * PARTS <= THREADS && UNITS * TEAM >= HIDDEN, "The plan is off.");

// Gates are in the order input, forget, cell, output. Of every four lanes, each looks after one.
constexpr int CELL_GATE = 2;
DEVICE int ownPart() { return threadIdx.x % PARTS; }
DEVICE int ownGate() { return threadIdx.x % 4; }
DEVICE int ownUnit() { return blockIdx.x % TEAM * UNITS + threadIdx.x / PARTS; }
DEVICE bool hasUnit() { return threadIdx.x < UNITS * PARTS && ownUnit() < HIDDEN; }
DEVICE float ofGate(float value, int gate) { return __shfl_sync(WHOLE_WARP, value, gate, 4); }

// These are off by about 1e-7, and need neither a branch nor the registers of an exact division.
DEVICE float quickSigmoid(float x) { return __fdividef(1.0f, 1 + __expf(-x)); }
DEVICE float quickTanh(float x) { return 2 * quickSigmoid(2 * x) - 1; }

// Team t takes every (number of teams)-th job from the t-th on.
DEVICE int firstJob() { return blockIdx.x / TEAM; }
DEVICE int jobStep() { return gridDim.x / TEAM; }

// VECTORS vectors of HIDDEN values, which the units publish and then every thread of the team can read.
// Rounds use two buffers in turn. Nobody can publish in round r + 2 before everybody has published in round r + 1, and
// so has done with round r.
template <int VECTORS>
class Exchange {
 public:
  struct __align__(16) Memory {
    float values[2][VECTORS][PARTS * PART_STRIDE];
  };

  // `mail` starts as zeros, and has 2 × VECTORS × HIDDEN letters for each team.
  DEVICE Exchange(Memory& memory, unsigned long long* mail) : memory(memory), mail(mail) {
    float* const all = reinterpret_cast<float*>(&memory);
    for (int at = threadIdx.x; at < int(sizeof(Memory) / sizeof(float)); at += THREADS) all[at] = 0;
    __syncthreads();
  }

  // One lane of each unit calls this for each vector.
  DEVICE void publish(int vector, float value) {
    if (TEAM == 1) memory.values[(round + 1) % 2][vector][placeOf(ownUnit())] = value;
    else letter(round + 1, vector * HIDDEN + ownUnit()) = (unsigned long long)(round + 1) << 32 | __float_as_uint(value);
  }

  // Every thread calls this. A letter carries its round in the same 64 bits as its value, so it needs no fence.
  DEVICE void gather() {
    round++;
#pragma unroll 1
    for (int index = threadIdx.x; TEAM > 1 && index < VECTORS * HIDDEN; index += THREADS) {
      unsigned long long received;
      for (int tries = 0; unsigned((received = letter(round, index)) >> 32) != round; tries++) {
        // Many seconds: a teammate is not running. An error is better than a card that hangs.
        if (tries == 1 << 26) __trap();
#ifdef LET_OTHERS_RUN
        LET_OTHERS_RUN();
#endif
      }
      memory.values[round % 2][index / HIDDEN][placeOf(index % HIDDEN)] = __uint_as_float(unsigned(received));
    }
    __syncthreads();
  }

  DEVICE float valueOf(int vector, int unit) const { return memory.values[round % 2][vector][placeOf(unit)]; }

  // This lane's inputs from the `index`-th on, where that is a multiple of 4.
  DEVICE float4 fourFrom(int vector, int index) const {
    return *reinterpret_cast<const float4*>(&memory.values[round % 2][vector][ownPart() * PART_STRIDE + index]);
  }

 private:
  Memory& memory;
  unsigned long long* const mail;
  unsigned round = 0;

  static DEVICE int placeOf(unsigned unit) { return unit % PARTS * PART_STRIDE + unit / PARTS; }

  DEVICE volatile unsigned long long& letter(unsigned ofRound, int index) const {
    const int team = (blockIdx.y * gridDim.x + blockIdx.x) / TEAM;
    return mail[(2 * team + ofRound % 2) * VECTORS * HIDDEN + index];
  }
};

// A lane's weights. They stay in registers only while every loop over them is unrolled.
struct HeldWeights {
  float held[4][SHARE];

  // `recurrent` is [HIDDEN, 4 × HIDDEN]. Forwards a unit needs four of its columns, and backwards one of its rows.
  DEVICE HeldWeights(const float* recurrent, bool backwards) {
#pragma unroll
    for (int index = 0; index < SHARE; index++) {
      const int other = index * PARTS + ownPart();
      const int at = backwards ? ownUnit() * 4 * HIDDEN + other : other * 4 * HIDDEN + ownUnit();
#pragma unroll
      for (int gate = 0; gate < 4; gate++) {
        held[gate][index] = hasUnit() && other < HIDDEN ? __ldg(recurrent + at + gate * HIDDEN) : 0.0f;
      }
    }
  }

  // This lane's share of each gate's weights times the one vector, or times that gate's own.
  template <int VECTORS>
  DEVICE void multiply(const Exchange<VECTORS>& exchange, float (&sums)[4]) const {
#pragma unroll
    for (int index = 0; index < SHARE; index += 4) {
#pragma unroll
      for (int gate = 0; gate < 4; gate++) {
        const float4 four = exchange.fourFrom(gate % VECTORS, index);
        const float inputs[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (int next = 0; next < 4; next++) {
          if (index + next < SHARE) sums[gate] += held[gate][index + next] * inputs[next];
        }
      }
    }
  }

  // The value of this lane's gate, from the h that was last gathered and from what the input adds.
  DEVICE float gateFrom(const Exchange<1>& exchange, float fromInput) const {
    float sums[4] = {};
    multiply(exchange, sums);
    // Each swap halves what a lane keeps, until it has its own gate's sum over four lanes.
    const bool odd = ownGate() & 1, upper = ownGate() & 2;
    const float low = (odd ? sums[1] : sums[0]) + __shfl_xor_sync(WHOLE_WARP, odd ? sums[0] : sums[1], 1);
    const float high = (odd ? sums[3] : sums[2]) + __shfl_xor_sync(WHOLE_WARP, odd ? sums[2] : sums[3], 1);
    float sum = (upper ? high : low) + __shfl_xor_sync(WHOLE_WARP, upper ? low : high, 2);
#pragma unroll
    for (int apart = 4; apart < PARTS; apart *= 2) sum += __shfl_xor_sync(WHOLE_WARP, sum, apart);
    const float stretch = ownGate() == CELL_GATE ? 2.0f : 1.0f;
    return stretch * quickSigmoid(stretch * (sum + fromInput)) - (stretch - 1);
  }
};

// Steps `cell` on and gives the new h, alike in all of a unit's lanes.
DEVICE float advance(float gate, float& cell) {
  cell = ofGate(gate, 1) * cell + ofGate(gate, 0) * ofGate(gate, CELL_GATE);
  return ofGate(gate, 3) * quickTanh(cell);
}
