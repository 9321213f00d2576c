// The recurrence of an LSTM over whole sequences.
// `gates` is [items, directions, 4 × HIDDEN]. It comes with the inputs' terms and the bias, and is left with the gates'
// values. `states`, `cells` and `earlierStates`, which has the h that each step read, are [items, directions, HIDDEN].
#include "team.h"

KERNEL lstmForward(const Job* jobs, int jobCount, unsigned long long* mail, const float* recurrent,
                   long long recurrentStep, const float* start, float* gates, float* states, float* cells,
                   float* earlierStates) {
  SHARED(Exchange<1>::Memory, memory);
  Exchange<1> exchange(memory, mail);
  const HeldWeights weights(recurrent + blockIdx.y * recurrentStep, false);
  const bool writes = hasUnit() && ownPart() == 0, writesGate = hasUnit() && ownPart() < 4;

  for (int index = firstJob(); index < jobCount; index += jobStep()) {
    const Job job = jobs[index];
    int row = job.rowAt(0);
    float h = start && writes ? start[job.sequence * HIDDEN + ownUnit()] : 0.0f, cell = 0;
    for (int stepsLeft = job.length; stepsLeft > 0; stepsLeft--, row += rowStep()) {
      const int at = row * HIDDEN + ownUnit(), atGate = (4 * row + ownGate()) * HIDDEN + ownUnit();
      if (writes) {
        exchange.publish(0, h);
        earlierStates[at] = h;
      }
      const float fromInput = hasUnit() ? gates[atGate] : 0.0f;
      exchange.gather();
      const float gate = weights.gateFrom(exchange, fromInput);
      h = advance(gate, cell);
      if (writesGate) gates[atGate] = gate;
      if (writes) states[at] = h, cells[at] = cell;
    }
  }
}
