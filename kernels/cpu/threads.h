// The threads of a trial. A task's result never depends on which thread took it, so a run repeats exactly.
#pragma once
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "vectors.h"

class Threads {
  std::mutex mutex;
  std::condition_variable offered, finished;
  const std::function<void(int)>* work = nullptr;
  int tasks = 0, taken = 0, done = 0;
  std::exception_ptr failure;

  void takeTasks(std::unique_lock<std::mutex>& lock) {
    while (taken < tasks) {
      const int task = taken++;
      std::exception_ptr thrown;
      lock.unlock();
      try {
        (*work)(task);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      if (thrown) failure = thrown;
      if (++done == tasks) finished.notify_one();
    }
  }

 public:
  int count = 1;

  void growTo(int wanted) {
    for (; count < wanted; count++) {
      std::thread([this] {
        [[maybe_unused]] const FlushDenormals flushing;
        for (std::unique_lock lock(mutex);; offered.wait(lock)) takeTasks(lock);
      }).detach();
    }
  }

  // A task must not call this itself.
  void run(int taskCount, const std::function<void(int)>& task) {
    std::unique_lock lock(mutex);
    work = &task;
    tasks = taskCount;
    taken = done = 0;
    if (tasks > 1) offered.notify_all();
    takeTasks(lock);
    finished.wait(lock, [&] { return done == tasks; });
    if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
  }
};

// Never destroyed, since its threads wait on it until the process ends.
static Threads& threads = *new Threads;

// How many parts to cut so many multiplications into. Waking a thread costs as much as about a million.
inline int partsFor(double cost) { return std::clamp<double>(cost / 2e6, 1, threads.count); }

// Calls work(part, first, after) for `parts` runs that cover 0 to `size`.
template <class Work>
inline void inParts(int parts, int64_t size, Work work) {
  threads.run(parts, [&](int part) { work(part, size * part / parts, size * (part + 1) / parts); });
}

// Calls work(row) for each row, where a row costs about so many multiplications.
template <class Work>
inline void forEachRow(int rows, double cost, Work work) {
  inParts(partsFor(rows * cost), rows, [&](int, int first, int after) {
    for (int row = first; row < after; row++) work(row);
  });
}
