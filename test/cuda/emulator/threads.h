// What a kernel that is compiled for the host asks of the emulator.
#pragma once

struct Index {
  unsigned x, y, z;
};

// What compiler.cc hands driver.cc. A shared library of `bytes` follows it.
struct Image {
  int architecture, bytes;
};

struct Parameter {
  int bytes;
  // Of what a pointer points to, and else 0.
  int alignment;
};

// What that library exports, as `emulated`.
struct Module {
  const char* name;
  int threads, parameterCount;
  Parameter parameters[32];
  // Each argument has 8 bytes.
  void (*run)(const unsigned long long* arguments);
};

#pragma GCC visibility push(default)
extern "C" {
// Of the thread that is running.
extern Index threadIdx, blockIdx, gridDim;

// `line` shows threads that meet at different places in the source.
void waitForBlock(int line);
unsigned long long readFromLane(unsigned long long own, int lane, int line);
void letOthersRun();
void trap();
// The running block's shared memory, which starts as NaNs.
void* blockMemory(unsigned long bytes);
}
#pragma GCC visibility pop
