#include "detach.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The write end of a pipe that the first process waits on. */
static int ready_pipe = -1;

/* As closefrom does, from glibc 2.34 on. */
static void close_inherited_descriptors(void) {
    DIR *open_ones = opendir("/proc/self/fd");
    if (!open_ones)
        return;
    for (const struct dirent *entry; (entry = readdir(open_ones));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && descriptor != dirfd(open_ones))
            close(descriptor);
    }
    closedir(open_ones);
}

static void drop_inheritance(void) {
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    umask(S_IRWXG | S_IRWXO);
    close_inherited_descriptors();
}

akd_status detach_begin(struct failure *failure) {
    drop_inheritance();
    int null = open("/dev/null", O_RDWR), ends[2];
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 || chdir("/"))
        return fail_errno(failure, "cannot detach");
    if (null > STDERR_FILENO)
        close(null);
    pid_t daemon = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (daemon < 0)
        return fail_errno(failure, "cannot detach");
    if (daemon > 0) {
        char ready;
        close(ends[1]);
        _exit(read(ends[0], &ready, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    close(ends[0]);
    ready_pipe = ends[1];
    setsid();
    return AKD_OK;
}

void detach_finish(void) {
    /* This fails only if the first process was killed, and then nobody is waiting. */
    (void)!write(ready_pipe, "", 1);
    close(ready_pipe);
}
