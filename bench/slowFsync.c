// Preloaded to imitate a slower disk: each sync still happens, and takes at least SYNC_MS.
#define _GNU_SOURCE
#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int slow_sync(long call, int fd) {
  struct timespec done;
  clock_gettime(CLOCK_MONOTONIC, &done);
  done.tv_nsec += SYNC_MS * 1000000L;
  done.tv_sec += done.tv_nsec / 1000000000L;
  done.tv_nsec %= 1000000000L;

  int result = syscall(call, fd);
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &done, NULL) == EINTR) {}
  return result;
}

int fsync(int fd) { return slow_sync(SYS_fsync, fd); }
int fdatasync(int fd) { return slow_sync(SYS_fdatasync, fd); }
