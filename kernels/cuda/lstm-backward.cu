// Goes back through lstm-forward.cu, from the gradient at its states to that at its gates before their activations.
#include "team.h"

KERNEL lstmBackward(const Job* jobs, int jobCount, unsigned long long* mail, const float* recurrent,
                    long long recurrentStep, const float* gates, const float* cells, const float* atStates,
                    float* atGates, float* atStart) {
  SHARED(Exchange<4>::Memory, memory);
  Exchange<4> exchange(memory, mail);
  const HeldWeights weights(recurrent + blockIdx.y * recurrentStep, true);
  const auto gateAt = [](int row) { return (4 * row + ownGate()) * HIDDEN + ownUnit(); };

  // What a step needs besides its gates. It is fetched a step ahead, a value a lane, to save both time and registers.
  enum { AT_STATE, CELL, EARLIER_CELL };
  const auto extraAt = [&](int row, bool isFirstStep) {
    if (!hasUnit() || (ownGate() == EARLIER_CELL && isFirstStep)) return 0.0f;
    const int at = (ownGate() == EARLIER_CELL ? row - rowStep() : row) * HIDDEN + ownUnit();
    return __ldg((ownGate() == AT_STATE ? atStates : cells) + at);
  };

  for (int index = firstJob(); index < jobCount; index += jobStep()) {
    const Job job = jobs[index];
    if (job.length == 0) continue;
    int row = job.rowAt(job.length - 1);
    float gate = hasUnit() ? __ldg(gates + gateAt(row)) : 0.0f, extra = extraAt(row, job.length == 1);
    float fromLater = 0, atCell = 0;
    for (int step = job.length - 1; step >= 0; step--) {
      const float squashed = quickTanh(ofGate(extra, CELL)), atH = ofGate(extra, AT_STATE) + fromLater;
      atCell += atH * ofGate(gate, 3) * (1 - squashed * squashed);
      // The input gate and the cell gate multiply each other, and the forget gate the earlier cell.
      const float partner = ofGate(gate, ownGate() ^ CELL_GATE), earlierCell = ofGate(extra, EARLIER_CELL);
      const float atValue = ownGate() == 3 ? atH * squashed : atCell * (ownGate() == 1 ? earlierCell : partner);
      const float atGate = atValue * (ownGate() == CELL_GATE ? 1 - gate * gate : gate * (1 - gate));
      atCell *= ofGate(gate, 1);
      if (hasUnit() && ownPart() < 4) {
        exchange.publish(ownGate(), atGate);
        atGates[gateAt(row)] = atGate;
      }
      row -= rowStep();
      if (step > 0) gate = hasUnit() ? __ldg(gates + gateAt(row)) : 0.0f, extra = extraAt(row, step == 1);
      exchange.gather();
      float sums[4] = {};
      weights.multiply(exchange, sums);
      fromLater = sumOverLanes<PARTS>(sums[0] + sums[1] + (sums[2] + sums[3]));
    }
    if (atStart && hasUnit() && ownPart() == 0) atStart[jobs[index].sequence * HIDDEN + ownUnit()] = fromLater;
  }
}
