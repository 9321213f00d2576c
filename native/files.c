// The C library's functions that take a path. Each is given the path that it means for the trial.
#include "trace.h"

#include <stdio.h>

#define HERE AT_FDCWD
#define CALL(name) REAL(name)(a, b, c, d, e, f)
#define AT(place, folder, argument, use)                \
  Place place;                                          \
  locate(&place, folder, (const char *)argument, use);  \
  argument = (long)place.path
#define ONE(name, folder, argument, use) \
  WRAP(name) {                           \
    AT(place, folder, argument, use);    \
    return CALL(name);                   \
  }
#define TWO(name, from_folder, from, from_use, to_folder, to) \
  WRAP(name) {                                                \
    AT(source, from_folder, from, from_use);                  \
    AT(target, to_folder, to, REPLACE | NO_FOLLOW);           \
    return CALL(name);                                        \
  }

static long fail(int code) {
  errno = code;
  return -1;
}

static int open_use(int flags) {
  int links = DESCRIPTOR | (flags & O_NOFOLLOW ? NO_FOLLOW : 0), mode = flags & O_ACCMODE;
  if (flags & O_PATH) return LOOK | links;
  if ((flags & O_TMPFILE) == O_TMPFILE) return ENTER;
  if ((flags & O_CREAT) && (flags & O_EXCL)) return LOOK | ALTER | NO_FOLLOW;
  if (flags & O_TRUNC) return REPLACE;
  if (mode == O_RDONLY) return READ | (flags & O_CREAT ? ALTER : 0) | links;
  return ALTER | (mode == O_RDWR ? READ : 0) | links;
}

#define OPEN(name, folder, argument, flags)                  \
  WRAP(name) {                                               \
    AT(place, folder, argument, open_use(flags));            \
    if (place.is_hidden_link) flags &= ~(long)O_NOFOLLOW;    \
    return CALL(name);                                       \
  }
OPEN(open, HERE, a, b)
OPEN(open64, HERE, a, b)
OPEN(__open_2, HERE, a, b)
OPEN(__open64_2, HERE, a, b)
OPEN(openat, a, b, c)
OPEN(openat64, a, b, c)
OPEN(__openat_2, a, b, c)
OPEN(__openat64_2, a, b, c)
OPEN(posix_spawn_file_actions_addopen, HERE, c, d)
ONE(creat, HERE, a, REPLACE)
ONE(creat64, HERE, a, REPLACE)

static int stream_use(long text) {
  const char *mode = (const char *)text;
  if (*mode == 'w') return strchr(mode, 'x') ? LOOK | ALTER : REPLACE;
  return strchr(mode, '+') ? READ | ALTER : *mode == 'a' ? ALTER : READ;
}
ONE(fopen, HERE, a, stream_use(b))
ONE(fopen64, HERE, a, stream_use(b))
ONE(freopen, HERE, a, stream_use(b))
ONE(freopen64, HERE, a, stream_use(b))

static int link_use(long flags) { return flags & AT_SYMLINK_NOFOLLOW ? NO_FOLLOW : 0; }

#define STAT(name, link_name, argument)                              \
  ONE(name, HERE, argument, LOOK)                                    \
  WRAP(link_name) {                                                  \
    AT(place, HERE, argument, LOOK | NO_FOLLOW);                     \
    return place.is_hidden_link ? CALL(name) : CALL(link_name);      \
  }
#define STAT_AT(name, folder, argument, flags)                       \
  WRAP(name) {                                                       \
    AT(place, folder, argument, LOOK | link_use(flags));             \
    if (place.is_hidden_link) flags &= ~(long)AT_SYMLINK_NOFOLLOW;   \
    return CALL(name);                                               \
  }
STAT(stat, lstat, a)
STAT(stat64, lstat64, a)
STAT(__xstat, __lxstat, b)
STAT(__xstat64, __lxstat64, b)
STAT_AT(fstatat, a, b, d)
STAT_AT(fstatat64, a, b, d)
STAT_AT(__fxstatat, b, c, e)
STAT_AT(__fxstatat64, b, c, e)
STAT_AT(statx, a, b, c)
STAT_AT(faccessat, a, b, d)
ONE(access, HERE, a, LOOK)
ONE(eaccess, HERE, a, LOOK)
ONE(euidaccess, HERE, a, LOOK)
ONE(getxattr, HERE, a, SILENT)
ONE(listxattr, HERE, a, SILENT)
ONE(statfs, HERE, a, SILENT)
ONE(statvfs, HERE, a, SILENT)
ONE(statvfs64, HERE, a, SILENT)

// Allocators call this while they start, when dlsym cannot be used.
static long read_link(int folder, long path, char *target, long size) {
  AT(place, folder, path, LOOK | NO_FOLLOW | RESOLVE);
  long length = place.is_hidden_link ? -EINVAL : RAW(readlinkat, folder, path, target, size);
  if (length < 0) return fail(-length);
  long mark = strlen(SHOWN_LINK) - 1;
  if (!place.in_project || length <= mark || !starts_with(target, SHOWN_LINK)) return length;
  memmove(target, target + mark, length - mark);
  return length - mark;
}
WRAP(readlink) { return read_link(HERE, a, (char *)b, c); }
WRAP(readlinkat) { return read_link(a, b, (char *)c, d); }
WRAP(__readlink_chk) { return read_link(HERE, a, (char *)b, c); }

// The path of linked data stays in the trial's copy, so that a write to it does too.
WRAP(realpath) {
  char own[PATH_MAX], *resolved = b ? (char *)b : own;
  AT(place, HERE, a, LOOK | RESOLVE);
  if (!REAL(realpath)(a, (long)resolved, 0, 0, 0, 0)) return 0;
  if (place.in_project) {
    char *end = stpcpy(resolved, place.buffer);
    if (end[-1] == '/') end[-1] = 0;
  }
  return b ? b : (long)strdup(own);
}
WRAP(__realpath_chk) { return wrap_realpath(a, b, 0, 0, 0, 0); }
WRAP(canonicalize_file_name) { return wrap_realpath(a, 0, 0, 0, 0, 0); }

static void hide_link(int folder, const char *path, struct dirent64 *entry) {
  char target[sizeof SHOWN_LINK] = "";
  struct stat status;
  if (RAW(readlinkat, folder, path, target, sizeof target - 1) < 0) return;
  if (!starts_with(target, HIDDEN_LINK) || starts_with(target, SHOWN_LINK)) return;
  if (RAW(newfstatat, folder, path, &status, 0) == 0) entry->d_type = IFTODT(status.st_mode);
}

#define READ_FOLDER(name)                                                                               \
  WRAP(name) {                                                                                          \
    struct dirent64 *entry = (struct dirent64 *)CALL(name);                                             \
    if (entry && entry->d_type == DT_LNK && tracing()) hide_link(dirfd((DIR *)a), entry->d_name, entry); \
    return (long)entry;                                                                                 \
  }
READ_FOLDER(readdir)
READ_FOLDER(readdir64)

#define SCAN_FOLDER(name)                                                              \
  WRAP(name) {                                                                         \
    AT(place, HERE, a, LIST);                                                          \
    int count = CALL(name);                                                            \
    long folder = place.in_project ? RAW(openat, HERE, a, O_PATH | O_CLOEXEC) : -1;    \
    for (int index = 0; folder >= 0 && index < count; index++) {                       \
      struct dirent64 *entry = (*(struct dirent64 ***)b)[index];                       \
      if (entry->d_type == DT_LNK) hide_link(folder, entry->d_name, entry);            \
    }                                                                                  \
    if (folder >= 0) RAW(close, folder);                                               \
    return count;                                                                      \
  }
SCAN_FOLDER(scandir)
SCAN_FOLDER(scandir64)
ONE(opendir, HERE, a, LIST)
WRAP(fdopendir) {
  Place place;
  locate(&place, a, ".", LIST);
  return CALL(fdopendir);
}

// These list folders inside the C library, where no wrapper sees it.
ONE(ftw, HERE, a, WHOLE)
ONE(ftw64, HERE, a, WHOLE)
ONE(nftw, HERE, a, WHOLE)
ONE(nftw64, HERE, a, WHOLE)
WRAP(fts_open) {
  Place place;
  for (char **path = (char **)a; *path; path++) locate(&place, HERE, *path, WHOLE);
  return CALL(fts_open);
}

static void record_pattern(const char *pattern) {
  size_t plain = strcspn(pattern, "*?[{");
  bool is_deep = strchr(pattern + plain, '/');
  char folder[plain + 2];
  Place place;
  *(char *)mempcpy(folder, pattern, plain) = 0;
  if (!pattern[plain]) return locate(&place, HERE, folder, LOOK);
  char *slash = strrchr(folder, '/');
  strcpy(slash ? slash + 1 : folder, ".");
  locate(&place, HERE, folder, is_deep ? WHOLE : LIST);
}
WRAP(glob) { return record_pattern((const char *)a), CALL(glob); }
WRAP(glob64) { return record_pattern((const char *)a), CALL(glob64); }

ONE(chdir, HERE, a, LOOK | ENTER)
ONE(mkdir, HERE, a, MAKE_FOLDER | NO_FOLLOW)
ONE(mkdirat, a, b, MAKE_FOLDER | NO_FOLLOW)
ONE(mkfifo, HERE, a, REPLACE | NO_FOLLOW)
ONE(symlink, HERE, b, REPLACE | NO_FOLLOW)
ONE(symlinkat, b, c, REPLACE | NO_FOLLOW)
ONE(unlink, HERE, a, REPLACE | NO_FOLLOW)
ONE(remove, HERE, a, REPLACE | NO_FOLLOW)
ONE(rmdir, HERE, a, REPLACE | ENTER | NO_FOLLOW)
ONE(unlinkat, a, b, REPLACE | NO_FOLLOW | (c & AT_REMOVEDIR ? ENTER : 0))
ONE(truncate, HERE, a, ALTER)
ONE(truncate64, HERE, a, ALTER)
ONE(chmod, HERE, a, ALTER)
ONE(fchmodat, a, b, ALTER | link_use(d))
ONE(chown, HERE, a, ALTER)
ONE(fchownat, a, b, ALTER | link_use(e))
ONE(setxattr, HERE, a, ALTER)
ONE(utime, HERE, a, ALTER)
ONE(utimes, HERE, a, ALTER)
ONE(utimensat, a, b, ALTER | link_use(d))

#define MOVED (WHOLE | REPLACE | NO_FOLLOW)
TWO(rename, HERE, a, MOVED, HERE, b)
TWO(renameat, a, b, MOVED, c, d)
TWO(renameat2, a, b, MOVED, c, d)
TWO(link, HERE, a, READ | ALTER | NO_FOLLOW, HERE, b)
TWO(linkat, a, b, READ | ALTER | NO_FOLLOW, c, d)

// The name is known only afterwards, and the caller's template must get it.
static long make_temporary(Function real, char *template, long b, long c, bool gives_name) {
  Place place;
  locate(&place, HERE, template, REPLACE | SILENT);
  long result = real((long)place.path, b, c, 0, 0, 0);
  int code = errno;
  if (place.path != template) {
    char *name = strrchr(template, '/');
    strcpy(name ? name + 1 : template, strrchr(place.path, '/') + 1);
  }
  locate(&place, HERE, template, REPLACE | NO_FOLLOW);
  errno = code;
  return gives_name && result ? (long)template : result;
}
#define TEMPORARY(name, gives_name) \
  WRAP(name) { return make_temporary(REAL(name), (char *)a, b, c, gives_name); }
TEMPORARY(mkstemp, false)
TEMPORARY(mkstemp64, false)
TEMPORARY(mkostemp, false)
TEMPORARY(mkostemp64, false)
TEMPORARY(mkstemps, false)
TEMPORARY(mkostemps, false)
TEMPORARY(mkdtemp, true)

// Node and Rust make some calls by number.
EXPORTED long wrap_syscall(long number, ARGUMENTS) __asm__("syscall");
long wrap_syscall(long number, ARGUMENTS) {
  Place place, target;
  if (number == SYS_statx || number == SYS_newfstatat) {
    long *flags = number == SYS_statx ? &c : &d;
    locate(&place, a, (const char *)b, LOOK | link_use(*flags));
    b = (long)place.path;
    if (place.is_hidden_link) *flags &= ~(long)AT_SYMLINK_NOFOLLOW;
  } else if (number == SYS_openat) {
    locate(&place, a, (const char *)b, open_use(c));
    b = (long)place.path;
  } else if (number == SYS_renameat2) {
    locate(&place, a, (const char *)b, MOVED);
    locate(&target, c, (const char *)d, REPLACE | NO_FOLLOW);
    b = (long)place.path;
    d = (long)target.path;
  } else if (number == SYS_getdents64) {
    locate(&place, a, ".", LIST);
  }
  long result = raw(number, a, b, c, d, e, f);
  return result < 0 && result > -4096 ? fail(-result) : result;
}
