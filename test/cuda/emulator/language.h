// The part of CUDA C++ that kernels/cuda uses, for a host compiler. It includes no header, so that a kernel compiles fast.
#pragma once
#include "threads.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define SHARED(Type, name)                                                     \
  static_assert(sizeof(Type) <= 48 << 10, "A block has 48 KB of shared memory."); \
  Type& name = *static_cast<Type*>(blockMemory(sizeof(Type)))
#define LET_OTHERS_RUN letOthersRun
#define __syncthreads() waitForBlock(__LINE__)
#define __trap trap

#define copysignf __builtin_copysignf
#define erff __builtin_erff
#define expf __builtin_expf
#define fabsf __builtin_fabsf
#define log1pf __builtin_log1pf
#define logf __builtin_logf
#define sqrtf __builtin_sqrtf
#define tanhf __builtin_tanhf
#define __expf __builtin_expf

struct __align__(16) __attribute__((may_alias)) float4 {
  float x, y, z, w;
};

template <class To, class From>
inline To sameBits(From from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

inline int min(int a, int b) { return a < b ? a : b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __int_as_float(int bits) { return sameBits<float>(bits); }
inline float __uint_as_float(unsigned bits) { return sameBits<float>(bits); }
inline unsigned __float_as_uint(float value) { return sameBits<unsigned>(value); }

template <class Value>
inline Value __ldg(const Value* at) { return *at; }

template <class Value>
inline Value __shfl_sync(unsigned mask, Value own, int lane, int width = 32, int line = __builtin_LINE()) {
  if (mask != 0xffffffffu) trap();
  const int source = threadIdx.x % 32 / width * width + lane % width;
  return sameBits<Value>(readFromLane(sameBits<unsigned long long>(own), source, line));
}

template <class Value>
inline Value __shfl_xor_sync(unsigned mask, Value own, int apart, int line = __builtin_LINE()) {
  return __shfl_sync(mask, own, threadIdx.x % 32 ^ apart, 32, line);
}

template <class Value>
inline Value __shfl_up_sync(unsigned mask, Value own, int apart, int line = __builtin_LINE()) {
  const int lane = threadIdx.x % 32;
  return __shfl_sync(mask, own, lane < apart ? lane : lane - apart, 32, line);
}

template <int... Slot>
struct Slots {};

template <class... Type, int... Slot>
inline void callWith(void (*kernel)(Type...), const unsigned long long* arguments, Slots<Slot...>) {
  kernel(sameBits<Type>(arguments[Slot])...);
}

template <int Count, int... Slot>
struct SlotsBelow : SlotsBelow<Count - 1, Count - 1, Slot...> {};
template <int... Slot>
struct SlotsBelow<0, Slot...> : Slots<Slot...> {};

template <class Type>
constexpr Parameter DESCRIBED = {sizeof(Type), 0};
template <class Type>
constexpr Parameter DESCRIBED<Type*> = {sizeof(Type*), alignof(Type)};

template <auto KERNEL_FUNCTION, class... Type>
constexpr Module moduleOf(const char* name, void (*)(Type...)) {
  const auto run = [](const unsigned long long* arguments) { callWith(KERNEL_FUNCTION, arguments, SlotsBelow<sizeof...(Type)>{}); };
  return {name, THREADS, sizeof...(Type), {DESCRIBED<Type>...}, run};
}

#define EXPORT(kernel) extern "C" __attribute__((visibility("default"))) const Module emulated = moduleOf<kernel>(#kernel, kernel);
