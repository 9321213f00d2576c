// An LSTM over many sequences, without padding. Gates are in the order input, forget, cell, output.
#pragma once
#include <numeric>

#include "call.h"
#include "products.h"

// Sequences stand longest first, so those still going at a step are its first lanes. A slot is one step of one lane.
struct Schedule {
  std::vector<int> sequenceOfLane, itemOfSlot;
  // Of each step, and one more for the end.
  std::vector<int> firstSlots;

  Schedule(Indices lengths, int items, bool reversed) : sequenceOfLane(lengths.size) {
    require(lengths.size > 0 && lengths.allBelow(items + 1), "lengths");
    std::vector<int64_t> firstItems(lengths.size + 1);
    for (int index = 0; index < lengths.size; index++) firstItems[index + 1] = firstItems[index] + lengths[index];
    require(firstItems.back() == items, "lengths");
    std::iota(sequenceOfLane.begin(), sequenceOfLane.end(), 0);
    std::stable_sort(sequenceOfLane.begin(), sequenceOfLane.end(), [&](int a, int b) { return lengths[a] > lengths[b]; });
    for (int step = 0; step < lengths[sequenceOfLane[0]]; step++) {
      firstSlots.push_back(itemOfSlot.size());
      for (const int sequence : sequenceOfLane) {
        if (lengths[sequence] <= step) break;
        itemOfSlot.push_back(firstItems[sequence] + (reversed ? lengths[sequence] - 1 - step : step));
      }
    }
    firstSlots.push_back(items);
  }

  int steps() const { return firstSlots.size() - 1; }
  int lanes(int step) const { return firstSlots[step + 1] - firstSlots[step]; }
};

// What the backward pass needs of one direction, with a row for each slot.
struct Trace {
  // `read` is the input and then the previous h.
  Matrix gates, read, cells;

  static size_t floatsFor(int items, int width, int hidden) {
    return size_t(items) * (width + 6 * hidden) + ALIGNMENT_SLACK;
  }

  Trace(float* memory, int items, int width, int hidden)
      : gates{aligned(memory), items, 4 * hidden, 4 * hidden},
        read{gates[items], items, width + hidden, width + hidden},
        cells{read[items], items, hidden, hidden} {}
};

// Activates one row of gates in place. No `cellBefore` means zeros.
inline void advanceCell(float* gates, const float* cellBefore, float* cell, float* h, int hidden) {
  for (int gate = 0; gate < 4; gate++) {
    float* const values = gates + gate * hidden;
    for (int at = 0; at < hidden; at += LANES) {
      const Vector value = load(values + at, hidden - at);
      store(values + at, gate == 2 ? hyperbolicTangent(value) : sigmoid(value), hidden - at);
    }
  }
  for (int at = 0; at < hidden; at += LANES) {
    const int count = hidden - at;
    const auto gate = [&](int index) { return load(gates + index * hidden + at, count); };
    const Vector next = gate(0) * gate(2) + (cellBefore ? gate(1) * load(cellBefore + at, count) : Vector{});
    store(cell + at, next, count);
    store(h + at, gate(3) * hyperbolicTangent(next), count);
  }
}

// Replaces one row of gates with the gradient before their activations, and steps `atCell` back.
inline void retreatCell(float* gates, const float* cellBefore, const float* cell, const float* fromAbove,
                        const float* fromLater, float* atCell, int hidden) {
  for (int at = 0; at < hidden; at += LANES) {
    const int count = hidden - at;
    const auto gate = [&](int index) { return load(gates + index * hidden + at, count); };
    const Vector input = gate(0), forget = gate(1), candidate = gate(2), output = gate(3);
    const Vector squashed = hyperbolicTangent(load(cell + at, count));
    const Vector dh = load(fromAbove + at, count) + load(fromLater + at);
    const Vector dc = load(atCell + at) + dh * output * (1 - squashed * squashed);
    const Vector before = cellBefore ? load(cellBefore + at, count) : Vector{};
    store(gates + at, dc * candidate * input * (1 - input), count);
    store(gates + hidden + at, dc * before * forget * (1 - forget), count);
    store(gates + 2 * hidden + at, dc * input * (1 - candidate * candidate), count);
    store(gates + 3 * hidden + at, dh * squashed * output * (1 - output), count);
    store(atCell + at, dc * forget);
  }
}

// Direction 0 runs forwards and direction 1 backwards. Each has its own `hidden` columns of `states`.
inline Matrix columnsOfDirection(Matrix states, int direction, int hidden) {
  require(direction >= 0 && (direction + 1) * int64_t(hidden) <= states.columns, "direction");
  return states.someColumns(direction * hidden, hidden);
}

// Writes into `states`.
inline void lstmForward(const Call& call) {
  const Matrix input = call.matrix("input"), bias = call.matrix("bias");
  const int items = input.rows, width = input.columns, hidden = bias.columns / 4, direction = call.number("direction");
  require(bias.is(1, 4 * hidden), "bias");
  const Indices lengths = call.indices("lengths");
  const Schedule schedule(lengths, items, direction == 1);
  const Packed kernel(call.matrix("kernel", width + hidden, 4 * hidden));
  const Matrix start = call.optionalMatrix("start", lengths.size, hidden);
  const Matrix states = columnsOfDirection(call.matrix("states"), direction, hidden);
  require(states.rows == items, "states");
  const Trace trace(call.newFloats("trace", Trace::floatsFor(items, width, hidden)), items, width, hidden);

  for (int step = 0; step < schedule.steps(); step++) {
    const int first = schedule.firstSlots[step], lanes = schedule.lanes(step);
    const int before = step > 0 ? schedule.firstSlots[step - 1] : 0;
    for (int lane = 0; lane < lanes; lane++) {
      float* const read = trace.read[first + lane];
      std::copy_n(input[schedule.itemOfSlot[first + lane]], width, read);
      if (step > 0) std::copy_n(states[schedule.itemOfSlot[before + lane]], hidden, read + width);
      else if (start) std::copy_n(start[schedule.sequenceOfLane[lane]], hidden, read + width);
      else std::fill_n(read + width, hidden, 0.0f);
    }
    multiply(trace.read.someRows(first, lanes), kernel, bias.repeated(lanes), trace.gates.someRows(first, lanes));
    for (int lane = 0; lane < lanes; lane++) {
      advanceCell(trace.gates[first + lane], step > 0 ? trace.cells[before + lane] : nullptr, trace.cells[first + lane],
                  states[schedule.itemOfSlot[first + lane]], hidden);
    }
  }
}

// Uses `trace` up, and adds to `atInput`, save for its first `constantColumns`.
inline void lstmBackward(const Call& call) {
  const Matrix atInput = call.matrix("atInput"), kernel = call.matrix("kernel"), memory = call.floats("trace");
  const int items = atInput.rows, width = atInput.columns, hidden = kernel.columns / 4;
  const int direction = call.number("direction"), constant = call.number("constantColumns");
  require(kernel.is(width + hidden, 4 * hidden), "kernel");
  require(constant >= 0 && constant <= width, "constantColumns");
  require(size_t(memory.columns) == Trace::floatsFor(items, width, hidden), "trace");
  const Indices lengths = call.indices("lengths");
  const Schedule schedule(lengths, items, direction == 1);
  const Matrix atStates = columnsOfDirection(call.matrix("atStates"), direction, hidden);
  require(atStates.rows == items, "atStates");
  const Trace trace(memory.data, items, width, hidden);

  // One product a step gives the gradient at the learned inputs and at the previous h.
  const int learned = width - constant;
  const Packed back(kernel.someRows(constant, learned + hidden).transposed());
  const Scratch atRead(lengths.size, learned + hidden + LANES), atCells(lengths.size, hidden);
  const Matrix atBias = call.newZeros("atBias", 1, 4 * hidden);
  for (int step = schedule.steps() - 1; step >= 0; step--) {
    const int first = schedule.firstSlots[step], lanes = schedule.lanes(step);
    const Matrix atGates = trace.gates.someRows(first, lanes);
    for (int lane = 0; lane < lanes; lane++) {
      retreatCell(atGates[lane], step > 0 ? trace.cells[schedule.firstSlots[step - 1] + lane] : nullptr,
                  trace.cells[first + lane], atStates[schedule.itemOfSlot[first + lane]], atRead[lane] + learned,
                  atCells[lane], hidden);
    }
    addRowsUp(atGates, atBias.data);
    multiply(atGates, back, {}, atRead.someRows(0, lanes).someColumns(0, learned + hidden));
    for (int lane = 0; lane < lanes; lane++) {
      addScaled(atInput[schedule.itemOfSlot[first + lane]] + constant, atRead[lane], 1, learned);
    }
  }
  const Matrix atStart = call.newMatrix("atStart", lengths.size, hidden);
  for (int lane = 0; lane < lengths.size; lane++) {
    std::copy_n(atRead[lane] + learned, hidden, atStart[schedule.sequenceOfLane[lane]]);
  }
  multiplyLarge(trace.read.transposed(), trace.gates, {}, call.newMatrix("atKernel", width + hidden, 4 * hidden));
}

// Lays a kernel out once for many calls of `lstmStep`.
inline void lstmPrepare(const Call& call) {
  const Matrix kernel = call.matrix("kernel");
  float* const memory = call.newFloats("prepared", Panels::floatsFor(kernel.rows, kernel.columns) + ALIGNMENT_SLACK);
  Panels{aligned(memory), kernel.rows, kernel.columns}.fill(kernel);
}

inline void lstmStep(const Call& call) {
  const Matrix input = call.matrix("input"), h = call.matrix("h"), prepared = call.floats("prepared");
  const int lanes = input.rows, width = input.columns, hidden = h.columns;
  const Matrix c = call.matrix("c", lanes, hidden), bias = call.matrix("bias", 1, 4 * hidden);
  require(h.rows == lanes, "h");
  require(size_t(prepared.columns) == Panels::floatsFor(width + hidden, 4 * hidden) + ALIGNMENT_SLACK, "prepared");
  const Scratch read(lanes, width + hidden), gates(lanes, 4 * hidden);
  copy(input, read);
  copy(h, read.someColumns(width, hidden));
  multiply(read, Panels{aligned(prepared.data), width + hidden, 4 * hidden}, bias.repeated(lanes), gates);
  const Matrix nextH = call.newMatrix("h", lanes, hidden), nextC = call.newMatrix("c", lanes, hidden);
  for (int lane = 0; lane < lanes; lane++) advanceCell(gates[lane], c[lane], nextC[lane], nextH[lane], hidden);
}
