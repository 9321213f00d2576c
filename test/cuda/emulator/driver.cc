// Stands in for libcuda.so.1, so that the tests run the very code that drives a card. It is no way to train.
// It refuses what a driver refuses, and some things that a driver lets pass but that this project never means to do.
// Queued work runs only once the host waits for it, which shows a host that reads too soon or reuses a buffer.
//
// EMULATED_DRIVER, _ARCHITECTURE, _PROCESSORS and _MEGABYTES describe the card, and EMULATED_ORDER seeds its threads' order.
// EMULATED_INIT is the status that cuInit gives. EMULATED_DROP=NAME never runs that kernel, as a faulty card.
// EMULATED_IDLE=1 runs nothing, to count and time the host's work alone.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "threads.h"

bool runKernel(const Module& kernel, Index grid, bool cooperative, const unsigned long long* arguments);
void seedOrder(unsigned seed);

namespace {

// nvrtc.test.ts holds these to cuda.h.
#define STATUSES(X)                   \
  X(ERROR_INVALID_VALUE, 1)           \
  X(ERROR_OUT_OF_MEMORY, 2)           \
  X(ERROR_NOT_INITIALIZED, 3)         \
  X(ERROR_NO_DEVICE, 100)             \
  X(ERROR_INVALID_DEVICE, 101)        \
  X(ERROR_INVALID_IMAGE, 200)         \
  X(ERROR_INVALID_CONTEXT, 201)       \
  X(ERROR_NO_BINARY_FOR_GPU, 209)     \
  X(ERROR_INVALID_HANDLE, 400)        \
  X(ERROR_NOT_FOUND, 500)             \
  X(ERROR_ILLEGAL_ADDRESS, 700)       \
  X(ERROR_LAUNCH_FAILED, 719)         \
  X(ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, 720)
#define ENUMERATED(name, value) name = value,
#define NAMED(name, value) {value, "CUDA_" #name},
enum Status { SUCCESS, STATUSES(ENUMERATED) };
const std::map<int, const char*> STATUS_NAMES = {STATUSES(NAMED)};

long setting(const char* name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

const long architecture = setting("EMULATED_ARCHITECTURE", 90), processors = setting("EMULATED_PROCESSORS", 40);
const std::string dropped = getenv("EMULATED_DROP") ?: "";
const long idle = setting("EMULATED_IDLE", 0);
const size_t capacity = setting("EMULATED_MEGABYTES", 16384) << 20;

// The size of each allocation, by its address.
typedef std::map<uintptr_t, size_t> Allocations;
Allocations onCard, pinned;
size_t used;
std::set<const void*> events, modules, kernels;
bool started;
thread_local bool hasContext;
// After a kernel's fault, every call gives it.
int fault;

std::deque<std::function<void()>> queue;
uint64_t finished;

#define REQUIRE(condition, status) \
  if (!(condition)) return status
#define REQUIRE_DEVICE(device)               \
  REQUIRE(started, ERROR_NOT_INITIALIZED); \
  REQUIRE(device == 0, ERROR_INVALID_DEVICE)
#define REQUIRE_CONTEXT()                    \
  REQUIRE(started, ERROR_NOT_INITIALIZED); \
  REQUIRE(hasContext, ERROR_INVALID_CONTEXT); \
  REQUIRE(!fault, fault)
#define REQUIRE_STREAM(stream) \
  REQUIRE_CONTEXT();           \
  REQUIRE(stream == &queue, ERROR_INVALID_HANDLE)

bool holds(const Allocations& allocations, const void* start, size_t bytes) {
  auto after = allocations.upper_bound(uintptr_t(start));
  return after != allocations.begin() && (--after, uintptr_t(start) + bytes <= after->first + after->second);
}

int runUpTo(uint64_t count) {
  for (; finished < count; finished++, queue.pop_front()) {
    if (!fault) queue.front()();
  }
  return fault;
}

int runAll() { return runUpTo(finished + queue.size()); }

int enqueue(std::function<void()> work) { return queue.push_back(work), SUCCESS; }

int launch(const Module* kernel, Index grid, Index block, unsigned sharedBytes, bool cooperative, void** parameters) {
  REQUIRE(kernels.count(kernel), ERROR_INVALID_HANDLE);
  REQUIRE(grid.x - 1 < INT32_MAX && grid.y - 1 < 65535 && grid.z - 1 < 65535, ERROR_INVALID_VALUE);
  REQUIRE(block.x - 1 < 1024 && block.y == 1 && block.z == 1 && sharedBytes == 0, ERROR_INVALID_VALUE);
  REQUIRE(!cooperative || grid.x * grid.y * grid.z <= processors, ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  if (idle || dropped == kernel->name) return SUCCESS;
  REQUIRE(int(block.x) == kernel->threads, ERROR_INVALID_VALUE);
  std::vector<unsigned long long> arguments(kernel->parameterCount);
  for (size_t at = 0; at < arguments.size(); at++) {
    const auto [bytes, alignment] = kernel->parameters[at];
    memcpy(&arguments[at], parameters[at], bytes);
    const unsigned long long address = alignment ? arguments[at] : 0;
    if (address && !(address % alignment == 0 && holds(onCard, reinterpret_cast<void*>(address), 0))) {
      fprintf(stderr, "Argument %zu of the kernel %s is no aligned address on the card.\n", at, kernel->name);
      return enqueue([] { fault = ERROR_ILLEGAL_ADDRESS; });
    }
  }
  return enqueue([=] { fault = runKernel(*kernel, grid, cooperative, arguments.data()) ? SUCCESS : ERROR_LAUNCH_FAILED; });
}

template <class Value, class Given>
int give(Value* output, Given value) {
  *output = value;
  return SUCCESS;
}

}  // namespace

extern "C" {

int cuInit(unsigned flags) {
  const char* const visible = getenv("CUDA_VISIBLE_DEVICES");
  REQUIRE(flags == 0, ERROR_INVALID_VALUE);
  REQUIRE(!visible || *visible == '0' || !strncmp(visible, "GPU-", 4) || !strncmp(visible, "MIG-", 4), ERROR_NO_DEVICE);
  seedOrder(setting("EMULATED_ORDER", 1));
  const int status = setting("EMULATED_INIT", SUCCESS);
  started = status == SUCCESS;
  return status;
}

int cuDriverGetVersion(int* version) { return give(version, setting("EMULATED_DRIVER", 12080)); }

int cuGetErrorName(int status, const char** name) {
  return STATUS_NAMES.count(status) ? give(name, STATUS_NAMES.at(status)) : (give(name, nullptr), ERROR_INVALID_VALUE);
}

int cuDeviceGetCount(int* count) { return started ? give(count, 1) : ERROR_NOT_INITIALIZED; }

int cuDeviceGet(int* device, int ordinal) {
  REQUIRE_DEVICE(ordinal);
  return give(device, ordinal);
}

int cuDeviceGetName(char* name, int bytes, int device) {
  REQUIRE_DEVICE(device);
  return snprintf(name, bytes, "Host emulator (no GPU)"), SUCCESS;
}

int cuDeviceGetUuid_v2(char* uuid, int device) {
  REQUIRE_DEVICE(device);
  for (int at = 0; at < 16; at++) uuid[at] = at * 17;
  return SUCCESS;
}

int cuDeviceTotalMem_v2(size_t* bytes, int device) {
  REQUIRE_DEVICE(device);
  return give(bytes, capacity);
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  REQUIRE_DEVICE(device);
  const std::map<int, long> known = {{16, processors}, {20, 0}, {75, architecture / 10}, {76, architecture % 10}, {95, 1}};
  return known.count(attribute) ? give(value, known.at(attribute)) : ERROR_INVALID_VALUE;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  REQUIRE_DEVICE(device);
  return give(context, &onCard);
}

int cuCtxSetCurrent(void* context) { return context == &onCard ? give(&hasContext, true) : ERROR_INVALID_CONTEXT; }

int cuStreamCreate(void** stream, unsigned flags) {
  REQUIRE_CONTEXT();
  return flags <= 1 ? give(stream, &queue) : ERROR_INVALID_VALUE;
}

int cuStreamSynchronize(void* stream) {
  REQUIRE_STREAM(stream);
  return runAll();
}

// An event is the amount of work that had been queued when it was recorded.
int cuEventCreate(uint64_t** event, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(flags <= 3, ERROR_INVALID_VALUE);
  return events.insert(*event = new uint64_t(0)), SUCCESS;
}

int cuEventRecord(uint64_t* event, void* stream) {
  REQUIRE_STREAM(stream);
  return events.count(event) ? give(event, finished + queue.size()) : ERROR_INVALID_HANDLE;
}

int cuEventSynchronize(uint64_t* event) {
  REQUIRE_CONTEXT();
  return events.count(event) ? runUpTo(*event) : ERROR_INVALID_HANDLE;
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  REQUIRE_CONTEXT();
  return give(free, capacity - used), give(total, capacity);
}

// New memory is NaNs, or -1 as integers.
int cuMemAlloc_v2(uintptr_t* address, size_t bytes) {
  void* memory;
  REQUIRE_CONTEXT();
  REQUIRE(bytes > 0, ERROR_INVALID_VALUE);
  REQUIRE(used + bytes <= capacity && posix_memalign(&memory, 256, bytes) == 0, ERROR_OUT_OF_MEMORY);
  if (!idle) memset(memory, 0xff, bytes);
  used += onCard[uintptr_t(memory)] = bytes;
  return give(address, uintptr_t(memory));
}

int cuMemFree_v2(void* address) {
  REQUIRE_CONTEXT();
  REQUIRE(onCard.count(uintptr_t(address)) && queue.empty(), ERROR_INVALID_VALUE);
  used -= onCard.extract(uintptr_t(address)).mapped();
  return free(address), SUCCESS;
}

int cuMemHostAlloc(void** address, size_t bytes, unsigned flags) {
  REQUIRE_CONTEXT();
  REQUIRE(bytes > 0 && flags == 0, ERROR_INVALID_VALUE);
  return give(&pinned[uintptr_t(*address = malloc(bytes))], bytes);
}

int cuMemcpyHtoDAsync_v2(char* to, const char* from, size_t bytes, void* stream) {
  REQUIRE_STREAM(stream);
  REQUIRE(holds(onCard, to, bytes) && holds(pinned, from, bytes), ERROR_INVALID_VALUE);
  return enqueue([=] { memcpy(to, from, idle ? 0 : bytes); });
}

// An idle card reads as bytes of 3. As floats they are next to 0, and as tags they say that no word is in a mention.
// A copy into memory that is not pinned has ended when the call returns.
int cuMemcpyDtoHAsync_v2(char* to, const char* from, size_t bytes, void* stream) {
  REQUIRE_STREAM(stream);
  REQUIRE(holds(onCard, from, bytes) && !holds(onCard, to, 1), ERROR_INVALID_VALUE);
  enqueue([=] { idle ? memset(to, 3, bytes) : memcpy(to, from, bytes); });
  return holds(pinned, to, bytes) ? SUCCESS : runAll();
}

int cuMemsetD32Async(unsigned* to, unsigned bits, size_t count, void* stream) {
  REQUIRE_STREAM(stream);
  REQUIRE(uintptr_t(to) % 4 == 0 && holds(onCard, to, 4 * count), ERROR_INVALID_VALUE);
  return enqueue([=] { std::fill_n(to, idle ? 0 : count, bits); });
}

int cuModuleLoadData(const Module** module, const Image* image) {
  REQUIRE_CONTEXT();
  REQUIRE(image->architecture / 10 == architecture / 10 && image->architecture <= architecture, ERROR_NO_BINARY_FOR_GPU);
  if (idle) return modules.insert(*module = new Module{}), SUCCESS;
  const int file = memfd_create("kernel", MFD_CLOEXEC);
  REQUIRE(write(file, image + 1, image->bytes) == image->bytes, ERROR_INVALID_IMAGE);
  void* const library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  REQUIRE(library, (fprintf(stderr, "%s\n", dlerror()), ERROR_INVALID_IMAGE));
  return modules.insert(*module = static_cast<Module*>(dlsym(library, "emulated"))), SUCCESS;
}

int cuModuleGetFunction(const Module** kernel, const Module* module, const char* name) {
  REQUIRE_CONTEXT();
  REQUIRE(modules.count(module), ERROR_INVALID_HANDLE);
  REQUIRE(idle || strcmp(module->name, name) == 0, ERROR_NOT_FOUND);
  return kernels.insert(*kernel = new Module(*module)), SUCCESS;
}

int cuLaunchKernel(const Module* kernel, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned threadsY,
                   unsigned threadsZ, unsigned sharedBytes, void* stream, void** parameters, void** extra) {
  REQUIRE_STREAM(stream);
  REQUIRE(!extra, ERROR_INVALID_VALUE);
  return launch(kernel, {x, y, z}, {threads, threadsY, threadsZ}, sharedBytes, false, parameters);
}

int cuLaunchCooperativeKernel(const Module* kernel, unsigned x, unsigned y, unsigned z, unsigned threads,
                              unsigned threadsY, unsigned threadsZ, unsigned sharedBytes, void* stream, void** parameters) {
  REQUIRE_STREAM(stream);
  return launch(kernel, {x, y, z}, {threads, threadsY, threadsZ}, sharedBytes, true, parameters);
}
}
