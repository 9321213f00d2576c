// Follows a trial into the programs that it starts and the libraries that it loads. A program that makes its own
// system calls cannot be followed, and the log then says so.
#include "trace.h"

#include <elf.h>
#include <link.h>
#include <stdarg.h>

#define PRELOAD "LD_PRELOAD="
#define MOST_WORDS 256

extern char **environ;

// Common libraries start these, and they read nothing that decides a result.
static bool is_harmless(const char *path) {
  static const char *const names[] = {"ldconfig", "ldconfig.real", "wandb-core", "gpu_stats", "wandb-xpu",
                                      "git-lfs",  "uv",            "pixi",       "micromamba"};
  const char *slash = strrchr(path, '/');
  for (size_t index = 0; index < sizeof names / sizeof *names; index++)
    if (!strcmp(slash ? slash + 1 : path, names[index])) return true;
  return false;
}

static void go_blind(const char *program) {
  record('b', program);
  own_small_files();
}

// Whether it is linked statically, is written in Go, or is loaded without this library.
static bool is_unseen(const char *path, int depth) {
  char head[4096] __attribute__((aligned(8))) = "";
  struct stat status;
  long file = RAW(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  long size = RAW(read, file, head, sizeof head - 1);
  bool changes_user = RAW(fstat, file, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID));
  RAW(close, file);
  if (starts_with(head, "#!") && depth < 4) {
    char *interpreter = head + 2 + strspn(head + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = 0;
    return is_unseen(interpreter, depth + 1);
  }
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)head;
  if (size < (long)sizeof *header || memcmp(head, ELFMAG, SELFMAG)) return false;
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || changes_user) return true;
  if (memmem(head, size, "\4\0\0\0Go\0\0", 8)) return true;
  for (int index = 0; index < header->e_phnum; index++) {
    size_t at = header->e_phoff + index * sizeof(Elf64_Phdr);
    if (at + sizeof(Elf64_Phdr) <= (size_t)size && ((const Elf64_Phdr *)(head + at))->p_type == PT_INTERP) return false;
  }
  return true;
}

static void find_program(Place *place, const char *name, bool searches) {
  const char *folders = searches && !strchr(name, '/') ? getenv("PATH") : NULL;
  char path[PATH_MAX];
  for (size_t size; folders && *folders; folders += size + (folders[size] == ':')) {
    size = strcspn(folders, ":");
    if (size + strlen(name) + 3 > PATH_MAX) continue;
    strcpy(stpcpy(size ? mempcpy(path, folders, size) : stpcpy(path, "."), "/"), name);
    locate(place, AT_FDCWD, path, LOOK);
    if (RAW(faccessat, AT_FDCWD, place->path, X_OK) < 0) continue;
    locate(place, AT_FDCWD, path, READ);
    if (!place->in_project) place->path = strcpy(place->buffer, path);
    return;
  }
  locate(place, AT_FDCWD, name, folders ? SILENT : READ);
  // A virtual environment knows itself by the path that it was started with.
  if (folders || (!place->in_project && RAW(faccessat, AT_FDCWD, name, F_OK) == 0)) place->path = name;
}

typedef long (*Start)(const char *path, char **environment, const long *arguments);

// Starts a program with the tracer in its environment, also where the caller gave it another.
static long start(Start run, long name, bool searches, long given, const long *arguments) {
  char **variables = (char **)given;
  if (!name || !tracing()) return run((const char *)name, variables, arguments);
  Place place;
  find_program(&place, (const char *)name, searches);
  if (!is_harmless(place.path) && is_unseen(place.path, 0)) go_blind(place.path);

  size_t count = 0, kept = 0;
  const char *others = "";
  bool has_settings = false;
  for (; variables && variables[count]; count++) {
    if (starts_with(variables[count], PRELOAD)) others = variables[count] + strlen(PRELOAD);
    if (starts_with(variables[count], SETTINGS_VARIABLE "=")) has_settings = true;
  }
  char *environment[count + 3], preload[sizeof PRELOAD + strlen(settings.library) + strlen(others) + 1];
  char own[sizeof SETTINGS_VARIABLE + strlen(settings.text) + 1];
  for (size_t index = 0; index < count; index++)
    if (!starts_with(variables[index], PRELOAD)) environment[kept++] = variables[index];
  char *end = stpcpy(stpcpy(preload, PRELOAD), others);
  if (!strstr(others, settings.library)) strcpy(stpcpy(end, *others ? ":" : ""), settings.library);
  environment[kept++] = preload;
  strcpy(stpcpy(own, SETTINGS_VARIABLE "="), settings.text);
  if (!has_settings) environment[kept++] = own;
  environment[kept] = NULL;
  return run(place.path, environment, arguments);
}

#define STARTER(name, ...)                                                    \
  static long run_##name(const char *path, char **environment, const long *given) { \
    return REAL(name)(__VA_ARGS__);                                           \
  }
STARTER(execve, (long)path, given[1], (long)environment, 0, 0, 0)
STARTER(execvpe, (long)path, given[1], (long)environment, 0, 0, 0)
STARTER(posix_spawn, given[0], (long)path, given[2], given[3], given[4], (long)environment)
STARTER(posix_spawnp, given[0], (long)path, given[2], given[3], given[4], (long)environment)

#define GIVEN ((long[]){a, b, c, d, e, f})
WRAP(execve) { return start(run_execve, a, false, c, GIVEN); }
WRAP(execv) { return start(run_execve, a, false, (long)environ, GIVEN); }
WRAP(execvpe) { return start(run_execvpe, a, true, c, GIVEN); }
WRAP(execvp) { return start(run_execvpe, a, true, (long)environ, GIVEN); }
WRAP(posix_spawn) { return start(run_posix_spawn, b, false, f, GIVEN); }
WRAP(posix_spawnp) { return start(run_posix_spawnp, b, true, f, GIVEN); }

#define LISTED(name, run, searches, variables)                                         \
  EXPORTED int wrap_##name(long path, ...) __asm__(#name);                             \
  int wrap_##name(long path, ...) {                                                    \
    long words[MOST_WORDS], count = 0;                                                 \
    va_list list;                                                                      \
    va_start(list, path);                                                              \
    while (count < MOST_WORDS && (words[count] = va_arg(list, long))) count++;         \
    long environment = count < MOST_WORDS ? variables : 0;                             \
    va_end(list);                                                                      \
    if (count == MOST_WORDS) return errno = E2BIG, -1;                                 \
    return start(run, path, searches, environment, (long[]){path, (long)words});       \
  }
LISTED(execl, run_execve, false, (long)environ)
LISTED(execlp, run_execvpe, true, (long)environ)
LISTED(execle, run_execve, false, va_arg(list, long))

// These start a shell from inside the C library, with the environment as it is.
static void check_environment(void) {
  const char *preload = getenv("LD_PRELOAD");
  if (tracing() && !(preload && strstr(preload, settings.library) && getenv(SETTINGS_VARIABLE))) go_blind("sh");
}
WRAP(system) { return check_environment(), REAL(system)(a, b, c, d, e, f); }
WRAP(popen) { return check_environment(), REAL(popen)(a, b, c, d, e, f); }

// The loader opens libraries unseen.
static int record_library(struct dl_phdr_info *library, size_t size, void *context) {
  Place place;
  if (strchr(library->dlpi_name, '/')) locate(&place, AT_FDCWD, library->dlpi_name, READ);
  return 0;
}

__attribute__((constructor, destructor)) static void record_libraries(void) {
  if (tracing()) dl_iterate_phdr(record_library, NULL);
}

__attribute__((noinline)) static long library_path(long name) {
  static __thread Place place;
  if (!name || !strchr((const char *)name, '/') || strchr((const char *)name, '$')) return name;
  locate(&place, AT_FDCWD, (const char *)name, READ);
  return place.in_project ? (long)place.path : name;
}

// It must end in a jump, since the loader searches the paths of whoever it would return to.
WRAP(dlopen) { return REAL(dlopen)(library_path(a), b, 0, 0, 0, 0); }
