// The tracer's state, and what its three parts share. src/project/trace.ts reads the log that it writes.
// It is loaded into every process of a trial, also before malloc works and after vfork, so it allocates nothing.
#pragma once
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define SETTINGS_VARIABLE "SWEEP_TRACE"
#define MOST_PASSED 256

// A link whose target starts so stands for data that stays where it is. The trial sees the data, and not a link.
#define HIDDEN_LINK "/./"
// The user's own link to a place outside the project. It is seen as a link, and is not written through either.
#define SHOWN_LINK "/././"
// Within a hidden link's target: this worker was not sent the file.
#define WITHHELD "/.withheld/"

typedef struct {
  bool active;
  // git compares every file with its index, which says nothing about the trial's result.
  bool muted;
  char text[32768], fields[32768];
  const char *library, *log;
  // The trial's own folder, and within it `tree`, which stands for the file system's root.
  const char *folder, *tree;
  // The user's project, and the trial's copy of it, whose path is `tree` followed by `origin`.
  const char *origin, *root;
  // In milliseconds: linked data that has changed since is not the snapshot's. 0 on a remote worker.
  long since;
  // When this attempt began.
  long began;
  // The starts of paths in `origin` that mean the real thing.
  const char *passed[MOST_PASSED];
  int passed_count;
} Settings;

extern Settings settings;
bool tracing(void);
bool record(char event, const char *path);

// What a call does with its path.
enum {
  LOOK = 1,       // asks whether it is there, and what it is
  READ = 2,
  LIST = 4,
  ALTER = 8,      // changes it, and keeps what it held
  REPLACE = 16,   // makes it anew, or removes it
  MAKE_FOLDER = 32,
  ENTER = 64,     // needs it to be a real folder
  WHOLE = 128,    // depends on all that is below it
  NO_FOLLOW = 256,
  SILENT = 512,
  DESCRIPTOR = 1024,   // gets one, from which further paths may start
  RESOLVE = 2048,   // asks where it leads
};

typedef struct {
  // What to give the system in place of the caller's path.
  const char *path;
  bool in_project, is_hidden_link;
  char buffer[PATH_MAX];
} Place;

// Finds where a path leads for this trial, makes that place fit for the use, and records the use.
void locate(Place *place, int folder, const char *path, int use);
void own_small_files(void);

static inline bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

// A system call that no wrapper sees and that leaves errno alone. A failure is the negative of its code.
static inline long raw(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__x86_64__)
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
#endif
}
#define RAW_(name, a, b, c, d, ...) raw(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), 0, 0)
#define RAW(...) RAW_(__VA_ARGS__, 0, 0, 0, 0)

// Every wrapped function takes integers and pointers alone, so one signature serves them all.
#define ARGUMENTS long a, long b, long c, long d, long e, long f
typedef long (*Function)(ARGUMENTS);
#define EXPORTED __attribute__((visibility("default")))
#define WRAP(name)                                        \
  EXPORTED long wrap_##name(ARGUMENTS) __asm__(#name);    \
  long wrap_##name(ARGUMENTS)
#define REAL(name)                                                  \
  ({                                                                \
    static Function real;                                           \
    real ? real : (real = (Function)dlsym(RTLD_NEXT, #name));       \
  })
