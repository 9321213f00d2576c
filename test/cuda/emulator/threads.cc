// Runs a launch's threads as fibres on one processor. A thread runs until it waits, and a warp as far ahead as it can.
// Threads and blocks start in a shuffled order, so a missing barrier gives wrong numbers and not right ones by luck.
#include "threads.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <vector>

Index threadIdx, blockIdx, gridDim;

namespace {

constexpr size_t STACK_BYTES = 128 << 10;

struct Block;

struct Fibre {
  void* place[5];
  Block* block;
  unsigned thread, shuffles;
};

// Where a block's or a warp's threads wait for each other.
struct Meeting {
  std::vector<Fibre*> waiting;
  int line;
};

struct Warp {
  Meeting meeting;
  // A lane may be at its next shuffle before the others have read this one.
  unsigned long long values[2][32];
};

struct Block {
  Index index;
  Meeting barrier;
  std::vector<Warp> warps;
  void* memory;
};

std::minstd_rand chance;
std::deque<Fibre> fibres;
std::deque<Fibre*> ready;
Fibre host, *running;
const Module* module;
const unsigned long long* arguments;
int unfinished;
const char* fault;

// swapcontext would make a system call at each switch.
[[gnu::noinline]] void jumpTo(Fibre* next) { __builtin_longjmp(next->place, 1); }

[[gnu::noinline]] void runNext() {
  Fibre* const self = running;
  running = &host;
  if (!ready.empty() && !fault) {
    running = ready.back();
    ready.pop_back();
    threadIdx.x = running->thread;
    blockIdx = running->block->index;
  }
  if (__builtin_setjmp(self->place) == 0) jumpTo(running);
}

void serve() {
  if (__builtin_setjmp(fibres.back().place) == 0) jumpTo(&host);
  for (;;) {
    module->run(arguments);
    unfinished--;
    runNext();
  }
}

[[gnu::noinline]] void addFibre() {
  fibres.emplace_back();
  static ucontext_t context;
  getcontext(&context);
  // Stacks that all started at the same place in a page would share a few lines of the processor's cache.
  context.uc_stack.ss_size = STACK_BYTES - fibres.size() % 256 * 64;
  context.uc_stack.ss_sp = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  makecontext(&context, serve, 0);
  if (__builtin_setjmp(host.place) == 0) setcontext(&context);
}

void release(std::vector<Fibre*>& waiting) {
  std::shuffle(waiting.begin(), waiting.end(), chance);
  ready.insert(ready.end(), waiting.begin(), waiting.end());
  waiting.clear();
}

void meet(Meeting& meeting, size_t count, int line) {
  if (!meeting.waiting.empty() && meeting.line != line) fault = "threads wait for each other at different lines";
  meeting.line = line;
  meeting.waiting.push_back(running);
  if (meeting.waiting.size() == count) release(meeting.waiting);
  runNext();
}

void runTogether(const unsigned* numbers, size_t count) {
  static std::vector<Block> blocks;
  static std::vector<Fibre*> starting;
  blocks.resize(std::max(blocks.size(), count));
  while (fibres.size() < count * module->threads) addFibre();
  for (size_t at = 0; at < count; at++) {
    Block& block = blocks[at];
    block.index = {numbers[at] % gridDim.x, numbers[at] / gridDim.x % gridDim.y, numbers[at] / gridDim.x / gridDim.y};
    block.warps.resize(module->threads / 32);
    block.memory = nullptr;
    for (int thread = 0; thread < module->threads; thread++) {
      Fibre& fibre = fibres[starting.size()];
      fibre.block = &block, fibre.thread = thread, fibre.shuffles = 0;
      starting.push_back(&fibre);
    }
  }
  unfinished = starting.size();
  release(starting);
  running = &host;
  runNext();
  if (unfinished > 0 && !fault) fault = "threads wait for others that have ended or wait elsewhere";
  for (size_t at = 0; at < count; at++) free(blocks[at].memory);
}

}  // namespace

void waitForBlock(int line) { meet(running->block->barrier, module->threads, line); }

unsigned long long readFromLane(unsigned long long own, int lane, int line) {
  Warp& warp = running->block->warps[running->thread / 32];
  unsigned long long* const values = warp.values[running->shuffles++ % 2];
  values[running->thread % 32] = own;
  meet(warp.meeting, 32, line);
  return values[lane];
}

void letOthersRun() {
  if (unfinished <= module->threads && ready.empty()) fault = "a thread waits for a block that is not running";
  ready.push_front(running);
  runNext();
}

void trap() {
  fault = "a thread trapped";
  runNext();
}

void* blockMemory(unsigned long bytes) {
  void*& memory = running->block->memory;
  if (!memory) memory = memset(malloc(bytes), 0xff, bytes);
  return memory;
}

// Says whether it ended well. After a fault nothing runs again, as on a card.
bool runKernel(const Module& kernel, Index grid, bool cooperative, const unsigned long long* given) {
  if (fault) return false;
  module = &kernel, arguments = given, gridDim = grid;
  std::vector<unsigned> numbers(grid.x * grid.y * grid.z);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), chance);
  const size_t together = cooperative ? numbers.size() : 1;
  for (size_t at = 0; at < numbers.size() && !fault; at += together) runTogether(&numbers[at], together);
  if (fault) fprintf(stderr, "In the kernel %s, %s.\n", kernel.name, fault);
  return !fault;
}

void seedOrder(unsigned seed) { chance.seed(seed); }
