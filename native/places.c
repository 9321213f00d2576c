// Where a path leads for a trial, and the log of what the trial did there. The project's own path leads to the trial's
// copy, and linked data is copied before it is written.
#include "trace.h"

#define MOST_LINKS 40
#define SEEN_SLOTS (1 << 21)
#define SMALL_FILE_BYTES (4 << 20)
#define MOST_OWNED_FILES 2000

Settings settings;
static bool is_set_up;
static unsigned long seen[SEEN_SLOTS], generation;
extern char **environ;

static long number_in(const char *digits) {
  long number = 0;
  for (; *digits; digits++) number = number * 10 + (*digits - '0');
  return number;
}

// For a process that was forked before its trial began.
EXPORTED void sweep_trace_reset(void) {
  const char *text = getenv(SETTINGS_VARIABLE);
  is_set_up = true;
  settings.active = false;
  generation++;
  if (!text || strlen(text) >= sizeof settings.text) return;
  strcpy(settings.text, text);
  char *rest = strcpy(settings.fields, text);
  const char *since, *began, **fields[] = {&settings.log,    &settings.library, &settings.folder, &settings.tree,
                                   &settings.origin, &settings.root,    &since,           &began};
  for (size_t index = 0; index < sizeof fields / sizeof *fields; index++)
    if (!(*fields[index] = strsep(&rest, "\n"))) return;
  settings.since = number_in(since);
  settings.began = number_in(began);
  for (settings.passed_count = 0; rest && settings.passed_count < MOST_PASSED;)
    settings.passed[settings.passed_count++] = strsep(&rest, "\n");
  settings.muted = program_invocation_short_name && !strcmp(program_invocation_short_name, "git");
  settings.active = true;
  record('S', "");
}

bool tracing(void) {
  if (!is_set_up && environ) sweep_trace_reset();
  return settings.active;
}

static bool is_new(char event, const char *path) {
  unsigned long hash = (14695981039346656037UL + generation * 256 + event) * 1099511628211UL;
  for (; *path; path++) hash = (hash ^ (unsigned char)*path) * 1099511628211UL;
  // The first slots come first, so that a short process touches few pages.
  for (unsigned long size = 512, start = 0; start + size <= SEEN_SLOTS; start += size, size *= 2) {
    unsigned long *slot = &seen[start + (hash >> 20) % size], found = 0;
    if (__atomic_compare_exchange_n(slot, &found, hash, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return true;
    if (found == hash) return false;
  }
  return true;
}

// The log is opened for each record, since programs close descriptors that they do not know. False for a repeat.
bool record(char event, const char *path) {
  // Listings are counted, to tell the program's own from those of Python's imports.
  if (event != 'l' && !is_new(event, path)) return false;
  long length = strlen(path) + 2;
  char line[length];
  line[0] = event;
  strcpy(line + 1, path);
  long file = RAW(openat, AT_FDCWD, settings.log, O_WRONLY | O_APPEND | O_CLOEXEC);
  // A log with a gap must not pass for a whole one.
  if (file < 0 || RAW(write, file, line, length) != length) RAW(unlinkat, AT_FDCWD, settings.log, 0);
  if (file >= 0) RAW(close, file);
  return true;
}

// What follows `folder` in `path`, or NULL if it is not within it.
static char *below(const char *path, const char *folder) {
  size_t length = strlen(folder);
  return !strncmp(path, folder, length) && (!path[length] || path[length] == '/') ? (char *)path + length : NULL;
}

static bool link_target(const char *path, char *target) {
  long length = RAW(readlinkat, AT_FDCWD, path, target, PATH_MAX - 1);
  if (length >= 0) target[length] = 0;
  return length >= 0;
}

static bool join(char *path, const char *folder, const char *name) {
  if (strlen(folder) + strlen(name) + 2 > PATH_MAX) return false;
  strcpy(stpcpy(stpcpy(path, folder), "/"), name);
  return true;
}

static void each_entry(const char *path, void (*visit)(const char *name, void *context), void *context) {
  long folder = RAW(openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), size;
  if (folder < 0) return;
  char entries[2048] __attribute__((aligned(8)));
  while ((size = RAW(getdents64, folder, entries, sizeof entries)) > 0) {
    for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
      const char *name = ((struct dirent64 *)at)->d_name;
      if (strcmp(name, ".") && strcmp(name, "..")) visit(name, context);
    }
  }
  RAW(close, folder);
}

typedef struct {
  long folder;
  const char *source;
} Unfolding;

static void link_entry(const char *name, void *context) {
  const Unfolding *unfolding = context;
  char target[PATH_MAX];
  char *hidden = stpcpy(target, "/."), own_target[1];
  if (strlen(unfolding->source) + strlen(name) + 4 > PATH_MAX || !join(hidden, unfolding->source, name)) return;
  // A link among the data stays one, so that no walk goes further than it would in the project itself.
  bool is_link = RAW(readlinkat, AT_FDCWD, hidden, own_target, 1) >= 0;
  RAW(symlinkat, is_link ? target : hidden, unfolding->folder, name);
}

static bool copy_file(const char *source, const char *path, const struct stat *status) {
  long from = RAW(openat, AT_FDCWD, source, O_RDONLY | O_CLOEXEC), sent = -1;
  long to = RAW(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, (status->st_mode & 0777) | 0600);
  if (from >= 0 && to >= 0) {
    // The first shares the blocks where the file system can, and the second works between file systems.
    while (raw(SYS_copy_file_range, from, 0, to, 0, 1 << 30, 0) > 0) continue;
    while ((sent = RAW(sendfile, to, from, 0, 1 << 30)) > 0) continue;
    // A copy that keeps this time was not changed, and is no output.
    RAW(utimensat, to, 0, ((struct timespec[]){status->st_atim, status->st_mtim}), 0);
  }
  RAW(close, from);
  RAW(close, to);
  return sent == 0;
}

// Puts the trial's own in place of a link to data: a folder of links, or a copy of the file. False if it cannot.
static bool own(const char *path, bool keep_content) {
  char target[PATH_MAX], partial[PATH_MAX];
  struct stat status;
  bool done = true;
  // The trial's processes take turns. A file system without locks leaves them to it.
  long lock = RAW(openat, AT_FDCWD, settings.tree, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  RAW(flock, lock, LOCK_EX);
  if (link_target(path, target) && starts_with(target, HIDDEN_LINK) && join(partial, settings.tree, ".partial")) {
    const char *source = target + (starts_with(target, SHOWN_LINK) ? 2 : 0);
    if (RAW(newfstatat, AT_FDCWD, source, &status, 0) < 0) {
      done = RAW(unlinkat, AT_FDCWD, path, 0) == 0;
    } else if (S_ISDIR(status.st_mode)) {
      done = RAW(mkdirat, AT_FDCWD, partial, 0777) == 0;
      Unfolding unfolding = {RAW(openat, AT_FDCWD, partial, O_RDONLY | O_DIRECTORY | O_CLOEXEC), source};
      if (done) each_entry(source, link_entry, &unfolding);
      RAW(close, unfolding.folder);
      // An exchange leaves no moment in which another thread would find nothing there.
      if (done && raw(SYS_renameat2, AT_FDCWD, (long)partial, AT_FDCWD, (long)path, 2, 0) == 0)
        RAW(unlinkat, AT_FDCWD, partial, 0);
      else if (done) done = !RAW(unlinkat, AT_FDCWD, path, 0) && !RAW(renameat, AT_FDCWD, partial, AT_FDCWD, path);
    } else if (S_ISREG(status.st_mode)) {
      bool copies = keep_content && !strstr(source, WITHHELD);
      if (!copies) status.st_mtim = (struct timespec){0, UTIME_NOW};
      done = copy_file(copies ? source : "/dev/null", partial, &status) || !copies;
      done = done && RAW(renameat, AT_FDCWD, partial, AT_FDCWD, path) == 0;
      if (!done) RAW(unlinkat, AT_FDCWD, partial, 0);
    }
  }
  RAW(close, lock);
  return done;
}

typedef struct {
  const char *folder;
  int *budget;
} Owning;

static void own_entry(const char *name, void *context) {
  const Owning *owning = context;
  char path[PATH_MAX], target[PATH_MAX];
  struct stat status;
  if (!join(path, owning->folder, name) || RAW(newfstatat, AT_FDCWD, path, &status, 0) < 0) return;
  bool is_folder = S_ISDIR(status.st_mode);
  if (link_target(path, target)) {
    if (!starts_with(target, HIDDEN_LINK) || starts_with(target, SHOWN_LINK) || strstr(target, WITHHELD)) return;
    if (--*owning->budget < 0 || (!is_folder && status.st_size > SMALL_FILE_BYTES) || !own(path, true)) return;
  }
  int budget = MOST_OWNED_FILES;
  bool is_top = owning->folder == settings.root;
  if (is_folder) each_entry(path, own_entry, &(Owning){path, is_top ? &budget : owning->budget});
}

// For a program that is about to run unseen, and would write through the links.
void own_small_files(void) {
  int budget = MOST_OWNED_FILES;
  each_entry(settings.root, own_entry, &(Owning){settings.root, &budget});
}

// A start that ends in a dot stands for each name that begins so, and any other for a file or a whole folder.
static bool is_passed(const char *path) {
  for (int index = 0; index < settings.passed_count; index++) {
    const char *start = settings.passed[index];
    size_t length = strlen(start);
    if (start[length - 1] == '.' ? !strncmp(path, start, length) : below(path, start) != NULL) return true;
  }
  return false;
}

// Beside the copy, the tree has a link to each thing that lies beside the project, and gets one here if it lacks it.
// The system follows those as it does any link, so a program that walks the tree to remove it does not.
static void link_neighbour(const char *path) {
  const char *real = below(path, settings.tree);
  char parent[strlen(path) + 1];
  struct stat status;
  if (!real || !*real || below(settings.origin, real)) return;
  *strrchr(strcpy(parent, real), '/') = 0;
  if (below(settings.origin, parent) && RAW(newfstatat, AT_FDCWD, real, &status, AT_SYMLINK_NOFOLLOW) == 0)
    RAW(symlinkat, real, AT_FDCWD, path);
}

// Whether a new name beside the copy should be made beside the project, where the user will look for it.
static bool is_new_neighbour(const char *path, const char *real) {
  char parent[strlen(real) + 2];
  struct stat status;
  *strrchr(strcpy(parent, real), '/') = 0;
  if (below(real, settings.origin) || below(settings.origin, real) || !below(settings.origin, parent)) return false;
  strrchr(strcpy(parent, real), '/')[1] = 0;
  return RAW(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == -ENOENT &&
         RAW(newfstatat, AT_FDCWD, real, &status, AT_SYMLINK_NOFOLLOW) == -ENOENT &&
         RAW(newfstatat, AT_FDCWD, parent, &status, 0) == 0;
}

// Rewrites an absolute path without `..` to the one that it means for the trial. A path in the tree is only ever
// rewritten to one where there is nothing, so no call can be led to change or remove a real file.
static void redirect(char *path, int use) {
  char *real = below(path, settings.tree);
  size_t length = strlen(path), shift = strlen(settings.tree);
  if (real) {
    if (*real && (use & (ALTER | REPLACE | MAKE_FOLDER)) && is_new_neighbour(path, real))
      memmove(path, real, length - shift + 1);
  } else if (!below(path, settings.folder) && below(path, settings.origin) && !is_passed(path)) {
    if (length + shift >= PATH_MAX) return;
    memmove(path + shift, path, length + 1);
    memcpy(path, settings.tree, shift);
  }
}

static bool path_of(int folder, char *path) {
  if (folder == AT_FDCWD) return RAW(getcwd, path, PATH_MAX) > 0 && path[0] == '/';
  char name[32] = "/proc/self/fd/", *end = name + strlen(name);
  for (int rest = folder; rest >= 10; rest /= 10) end++;
  for (; *end != '/'; folder /= 10) *end-- = '0' + folder % 10;
  return link_target(name, path) && path[0] == '/';
}

static const char *relative(const char *path) {
  const char *rest = below(path, settings.root);
  return rest && *rest ? rest + 1 : rest;
}

// Whether `rest` below a link is a folder whose descriptor would not be known for the trial's copy again.
static bool strays(const char *link, const char *rest) {
  char path[PATH_MAX], real[PATH_MAX];
  long folder = join(path, link, rest) ? RAW(openat, AT_FDCWD, path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
  if (folder < 0) return false;
  bool leads_back = path_of(folder, real) && below(real, link + strlen(settings.tree)) && !is_passed(real);
  RAW(close, folder);
  return !leads_back;
}

static bool has_changed(const char *path, long since) {
  struct stat status;
  if (!since || !is_new('C', path) || RAW(newfstatat, AT_FDCWD, path, &status, 0) < 0) return false;
  return status.st_ctim.tv_sec * 1000 + status.st_ctim.tv_nsec / 1000000 > since;
}

static void record_use(int use, const char *name, bool may_be_own) {
  if (!settings.muted) {
    if (use & LOOK) record('s', name);
    // The first repeat is recorded too, since the first read may have missed a file that is there by then.
    if (use & READ && !record('r', name) && may_be_own) record('R', name);
    if (use & LIST) record('l', name);
    if (use & WHOLE) record('t', name);
  }
  if (use & ALTER) record('a', name);
  if (use & REPLACE && !record('w', name)) record('W', name);
  if (use & MAKE_FOLDER) record('d', name);
}

// Of an installed package only the name counts.
static bool record_package(char *path, int use) {
  static const char *const folders[] = {"/site-packages/", "/dist-packages/", "/node_modules/"};
  for (size_t index = 0; index < sizeof folders / sizeof *folders; index++) {
    char *name = strstr(path, folders[index]);
    if (!name) continue;
    name += strlen(folders[index]);
    char *end = strchrnul(name, '/');
    if (*name == '@' && *end) end = strchrnul(end + 1, '/');
    char ending = *end;
    *end = 0;
    if (use & READ) record('p', path);
    *end = ending;
    return true;
  }
  return false;
}

static bool is_machines(const char *path) {
  static const char *const folders[] = {"/proc", "/sys", "/dev", "/usr", "/lib", "/lib64", "/etc", "/bin", "/sbin", "/run"};
  if (starts_with(path, "/dev/shm/") || below(path, settings.origin)) return false;
  for (size_t index = 0; index < sizeof folders / sizeof *folders; index++)
    if (below(path, folders[index])) return true;
  return strstr(path, "/lib/python3");
}

static bool is_near(const char *path) { return below(path, settings.tree) || below(path, settings.origin); }

// Follows the path a name at a time, as the system would. Gives false for one that cannot be followed here.
static bool follow(Place *place, char *rest, int use, bool *is_linked, bool *is_near_project) {
  char *path = place->buffer, target[PATH_MAX];
  int links = 0;
  *path = 0;
  for (char *at = rest; *(at += strspn(at, "/"));) {
    size_t size = strcspn(at, "/"), length = strlen(path);
    const char *name = at;
    at += size;
    bool is_last = !at[strspn(at, "/")], goes_up = size == 2 && starts_with(name, "..");
    if (size == 1 && *name == '.') continue;
    if (goes_up) {
      // Outside the project links are followed only here, where it matters.
      if (below(path, settings.root) || !link_target(path, target)) {
        if (length) *strrchr(path, '/') = 0;
        *is_linked = place->is_hidden_link = false;
        continue;
      }
      at -= size;
    } else {
      if (length + size + strlen(settings.tree) + 3 > PATH_MAX) return false;
      path[length] = '/';
      *(char *)mempcpy(path + length + 1, name, size) = 0;
      if (!below(path, settings.root)) {
        if (is_near(path)) *is_near_project = true;
        link_neighbour(path);
        continue;
      }
      place->is_hidden_link = false;
      if (path[strlen(settings.root)] == 0 || !link_target(path, target)) continue;
      if (starts_with(target, HIDDEN_LINK)) {
        bool is_shown = starts_with(target, SHOWN_LINK), stays = is_last && (use & NO_FOLLOW);
        if (is_last && (use & READ) && strstr(target, WITHHELD)) {
          // Going on without the file would only waste the training.
          record('h', relative(path));
          RAW(exit_group, 1);
        }
        bool needs_own = use & (ALTER | REPLACE | MAKE_FOLDER | ENTER);
        // A link that is only removed or replaced, or that stands where a folder is asked for, can stay as it is.
        if (stays && !(use & (ALTER | ENTER))) needs_own = false;
        // With a descriptor of the data's own folder, the trial could remove what is in it.
        bool gets_descriptor = (use & DESCRIPTOR) || ((use & LIST) && !is_shown && is_last);
        if (gets_descriptor && strays(path, at)) needs_own = true;
        if (needs_own && !(stays && is_shown)) {
          // A write that cannot be kept from the user's data must fail.
          if (!own(path, !(use & REPLACE))) return strcpy(path, "/dev/null/sweep"), true;
        } else {
          *is_linked = true;
          place->is_hidden_link = !is_shown;
        }
        continue;
      }
      if (is_last && (use & NO_FOLLOW) && !*at) continue;
      // Within linked data the system follows the links, as they are meant from where the data lies.
      if (*is_linked) continue;
      if (!settings.muted && !(use & SILENT)) record('k', relative(path));
    }
    size_t left = strlen(at), added = strlen(target);
    if (++links > MOST_LINKS || left + added + strlen(settings.tree) + 2 > PATH_MAX) return false;
    memmove(rest + added + 1, at, left + 1);
    memcpy(rest, target, added);
    rest[added] = '/';
    if (!left) rest[added] = 0;
    at = rest;
    *strrchr(path, '/') = 0;
    if (*target == '/') *path = 0;
  }
  return true;
}

void locate(Place *place, int folder, const char *given, int use) {
  place->path = given;
  place->in_project = place->is_hidden_link = false;
  if (!given || !*given || !tracing()) return;
  char rest[PATH_MAX], *path = place->buffer;
  size_t size = strlen(given);
  if (*given == '/' ? !join(rest, "", given) : !path_of(folder, path) || !join(rest, path, given)) return;
  bool is_linked = false, is_near_project = false, is_beside = false;
  // A path that reaches the project by its own name, or through a link, is followed again in the trial's copy.
  for (int round = 0;; round++) {
    if (!follow(place, rest, use, &is_linked, &is_near_project) || round == MOST_LINKS) return;
    strcpy(rest, path);
    if (below(path, settings.tree) && !below(path, settings.root)) is_beside = true;
    redirect(path, use);
    if (!strcmp(rest, path) || !below(path, settings.root)) break;
    strcpy(rest, path);
  }
  const char *name = relative(path);
  place->in_project = name;
  if (!*path) strcpy(path, "/");
  if (use & SILENT || record_package(path, name && (use & (ALTER | REPLACE | MAKE_FOLDER)) ? 0 : use)) {
    if (name && !(use & SILENT)) record_use(use & (ALTER | REPLACE | MAKE_FOLDER), name, true);
  } else if (name) {
    record_use(use, name, !is_linked);
    if (is_linked && (use & (READ | LIST)) && !settings.muted && has_changed(path, settings.since)) record('c', name);
  } else if (is_beside || (!below(path, settings.folder) && !is_machines(path))) {
    // What is beside the project is named from the project, so that the two can move together.
    record_use(below(path, settings.origin) ? use : use & ~LOOK, is_beside ? rest : path, false);
    if (use & RESOLVE && !settings.muted) record('k', is_beside ? rest : path);
    // Any later change to the file then came after this read.
    if ((use & (READ | LIST)) && has_changed(path, settings.began)) record('n', is_beside ? rest : path);
  } else if (below(path, settings.folder)) {
    // An attempt that reads what an earlier one left in the output folder carries on from it.
    record_use(use & (READ | REPLACE), path, false);
  }
  if (!is_near_project) return;
  if (given[size - 1] == '/') strcat(path, "/");
  place->path = path;
}
