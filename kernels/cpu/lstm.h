// An LSTM over many sequences, without padding. Gates are in the order input, forget, cell, output.
// The inputs' part of every step is one large product, so only the recurrent weights have to stay in the cache.
#pragma once
#include <numeric>

#include "dense.h"

// Some of the sequences, longest first, so that those still going at a step are its first lanes.
struct Lanes {
  const std::vector<int>& firstItems;
  std::vector<int> sequences;

  // Deals the sequences out to `parts` groups in turn.
  Lanes(const std::vector<int>& firstItems, int part, int parts) : firstItems(firstItems) {
    std::vector<int> all(firstItems.size() - 1);
    std::iota(all.begin(), all.end(), 0);
    std::stable_sort(all.begin(), all.end(), [&](int a, int b) { return lengthOf(a) > lengthOf(b); });
    for (size_t rank = part; rank < all.size(); rank += parts) sequences.push_back(all[rank]);
  }

  int lengthOf(int sequence) const { return firstItems[sequence + 1] - firstItems[sequence]; }
  int size() const { return sequences.size(); }
  int steps() const { return sequences.empty() ? 0 : lengthOf(sequences[0]); }

  int goingAt(int step) const {
    const auto isGoing = [&](int sequence) { return lengthOf(sequence) > step; };
    return std::partition_point(sequences.begin(), sequences.end(), isGoing) - sequences.begin();
  }

  int item(int lane, int step, bool reversed) const {
    return reversed ? firstItems[sequences[lane] + 1] - 1 - step : firstItems[sequences[lane]] + step;
  }
};

// Sets `gates` to the activations of gates + recurrent, and steps a cell on. `cell` may be `cellBefore`.
inline void advanceCell(float* gates, const float* recurrent, const float* cellBefore, float* cell, float* h,
                        int hidden) {
  // tanh x = 2 σ(2x) − 1, so one pass over the row serves all four gates.
  for (int at = 0; at < 4 * hidden; at += LANES) {
    const int count = 4 * hidden - at;
    const Integers column = at + laneNumbers();
    const Vector factor = ((column >= 2 * hidden) & (column < 3 * hidden)) ? splat(2) : splat(1);
    const Vector sum = load(gates + at, count) + load(recurrent + at, count);
    store(gates + at, factor * sigmoid(factor * sum) - (factor - 1), count);
  }
  for (int at = 0; at < hidden; at += LANES) {
    const int count = hidden - at;
    const auto gate = [&](int index) { return load(gates + index * hidden + at, count); };
    const Vector next = gate(0) * gate(2) + gate(1) * load(cellBefore + at, count);
    store(cell + at, next, count);
    store(h + at, gate(3) * hyperbolicTangent(next), count);
  }
}

// Gives the gradient at the gates before their activations, and steps `atCell` back.
inline void retreatCell(const float* gates, const float* cellBefore, const float* cell, const float* fromAbove,
                        const float* fromLater, float* atCell, float* atGates, int hidden) {
  for (int at = 0; at < hidden; at += LANES) {
    const int count = hidden - at;
    const auto gate = [&](int index) { return load(gates + index * hidden + at, count); };
    const Vector input = gate(0), forget = gate(1), candidate = gate(2), output = gate(3);
    const Vector squashed = hyperbolicTangent(load(cell + at, count));
    const Vector dh = load(fromAbove + at, count) + load(fromLater + at);
    const Vector dc = load(atCell + at) + dh * output * (1 - squashed * squashed);
    store(atGates + at, dc * candidate * input * (1 - input), count);
    store(atGates + hidden + at, dc * load(cellBefore + at, count) * forget * (1 - forget), count);
    store(atGates + 2 * hidden + at, dc * input * (1 - candidate * candidate), count);
    store(atGates + 3 * hidden + at, dh * squashed * output * (1 - output), count);
    store(atCell + at, dc * forget);
  }
}

// One direction's weights, and its trace: what the backward pass needs, with a row for each item.
struct Direction {
  Matrix fromInput, fromState, gates, cells, statesBefore;

  Direction(const Call& call, int items, int width, int hidden) {
    const Matrix kernel = call.matrix("kernel", width + hidden, 4 * hidden);
    fromInput = kernel.someRows(0, width);
    fromState = kernel.someRows(width, hidden);
    gates = {call.matrix("trace", items, 6 * hidden).data, items, 4 * hidden, 4 * hidden};
    cells = {gates[items], items, hidden, hidden};
    statesBefore = {cells[items], items, hidden, hidden};
  }
};

// Direction 0 runs forwards and direction 1 backwards. Each has its own `hidden` columns of the states.
struct Lstm {
  const Matrix input, states;
  const std::vector<Call> calls;
  const std::vector<int> firstItems;
  const int items = input.rows, sequences = firstItems.size() - 1;
  const int hidden = states.columns / std::max<int>(1, calls.size());
  const Scratch zeros{1, hidden};
  std::vector<Direction> directions;

  Lstm(const Call& call, const char* statesName)
      : input(call.matrix("input")),
        states(call.matrix(statesName)),
        calls(call.list("directions")),
        firstItems(call.indices("lengths").firstsOfRuns(input.rows)) {
    require(states.rows == items, statesName);
    for (const Call& direction : calls) directions.emplace_back(direction, items, input.columns, hidden);
  }

  // Calls work(direction, lanes) for each direction and group of sequences.
  template <class Work>
  void forEachRun(Work work) const {
    const int count = directions.size(), groups = (partsFor(4.0 * items * hidden * hidden * count) + count - 1) / count;
    threads.run(count * groups, [&](int task) { work(task % count, Lanes(firstItems, task / count, groups)); });
  }

  const float* cellBefore(int direction, int item, int step) const {
    return step == 0 ? zeros.data : directions[direction].cells[direction == 0 ? item - 1 : item + 1];
  }
};

inline void lstmForward(const Call& call) {
  const Lstm lstm(call, "states");
  const int hidden = lstm.hidden;
  const Matrix start = call.optionalMatrix("start", lstm.sequences, hidden);
  for (size_t index = 0; index < lstm.calls.size(); index++) {
    const Matrix bias = lstm.calls[index].matrix("bias", 1, 4 * hidden).repeated(lstm.items);
    multiplyLarge(lstm.input, lstm.directions[index].fromInput, bias, lstm.directions[index].gates);
  }
  lstm.forEachRun([&](int index, const Lanes& lanes) {
    const Direction& direction = lstm.directions[index];
    const Packed weights(direction.fromState);
    const Scratch h(lanes.size(), hidden), recurrent(lanes.size(), 4 * hidden);
    for (int lane = 0; start && lane < lanes.size(); lane++) copyRow(start[lanes.sequences[lane]], hidden, h[lane]);
    for (int step = 0; step < lanes.steps(); step++) {
      const int going = lanes.goingAt(step);
      if (step > 0 || start) multiply(h.someRows(0, going), weights, {}, recurrent);
      for (int lane = 0; lane < going; lane++) {
        const int item = lanes.item(lane, step, index == 1);
        copyRow(h[lane], hidden, direction.statesBefore[item]);
        advanceCell(direction.gates[item], recurrent[lane], lstm.cellBefore(index, item, step), direction.cells[item],
                    h[lane], hidden);
        copyRow(h[lane], hidden, lstm.states[item] + index * hidden);
      }
    }
  });
}

// Uses the traces up: their gates become the gradient at the gates.
inline void lstmBackward(const Call& call) {
  const Lstm lstm(call, "atStates");
  const int hidden = lstm.hidden, width = lstm.input.columns, constant = call.number("constantColumns");
  require(constant >= 0 && constant <= width, "constantColumns");
  const Matrix atStart = call.optionalMatrix("atStart", lstm.sequences, hidden);
  require(!atStart || lstm.directions.size() == 1, "atStart");
  lstm.forEachRun([&](int index, const Lanes& lanes) {
    const Direction& direction = lstm.directions[index];
    const Packed weights(direction.fromState.transposed());
    const Scratch atH(lanes.size(), hidden), atCells(lanes.size(), hidden), atGates(lanes.size(), 4 * hidden);
    for (int step = lanes.steps() - 1; step >= 0; step--) {
      const int going = lanes.goingAt(step);
      for (int lane = 0; lane < going; lane++) {
        const int item = lanes.item(lane, step, index == 1);
        retreatCell(direction.gates[item], lstm.cellBefore(index, item, step), direction.cells[item],
                    lstm.states[item] + index * hidden, atH[lane], atCells[lane], atGates[lane], hidden);
        copyRow(atGates[lane], 4 * hidden, direction.gates[item]);
      }
      if (step > 0 || atStart) multiply(atGates.someRows(0, going), weights, {}, atH);
    }
    for (int lane = 0; atStart && lane < lanes.size(); lane++) copyRow(atH[lane], hidden, atStart[lanes.sequences[lane]]);
  });
  const Matrix atLearned = call.zeros("atInput", lstm.items, width).someColumns(constant, width - constant);
  for (size_t index = 0; index < lstm.calls.size(); index++) {
    const Direction& direction = lstm.directions[index];
    const Matrix atKernel = lstm.calls[index].matrix("atKernel", width + hidden, 4 * hidden);
    addRowsUp(direction.gates, lstm.calls[index].zeros("atBias", 1, 4 * hidden).data);
    multiplyLarge(lstm.input.transposed(), direction.gates, {}, atKernel.someRows(0, width));
    multiplyLarge(direction.statesBefore.transposed(), direction.gates, {}, atKernel.someRows(width, hidden));
    multiplyLarge(direction.gates, direction.fromInput.someRows(constant, width - constant).transposed(), atLearned,
                  atLearned);
  }
}

// One step, through a kernel that `pack` has laid out.
inline void lstmStep(const Call& call) {
  const Matrix input = call.matrix("input"), h = call.matrix("h");
  const int lanes = input.rows, width = input.columns, hidden = h.columns;
  require(h.rows == lanes, "h");
  const Matrix c = call.matrix("c", lanes, hidden), bias = call.matrix("bias", 1, 4 * hidden);
  const Matrix nextH = call.matrix("nextH", lanes, hidden), nextC = call.matrix("nextC", lanes, hidden);
  const Scratch read(lanes, width + hidden), gates(lanes, 4 * hidden);
  copy(input, read);
  copy(h, read.someColumns(width, hidden));
  multiplyLarge(read, panelsIn(call.matrix("packed"), width + hidden, 4 * hidden), {}, gates);
  for (int lane = 0; lane < lanes; lane++) advanceCell(gates[lane], bias.data, c[lane], nextC[lane], nextH[lane], hidden);
}
