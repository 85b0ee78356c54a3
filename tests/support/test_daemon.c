#include "test_daemon.h"

#include <dirent.h>
#include <ftw.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void pause_briefly(void) {
    usleep(1000);
}

struct test_daemon daemon_prepare(void) {
    struct test_daemon daemon = {.program = AKD_PROGRAM, .folder = "/tmp/akd-test-XXXXXX"};
    ck_assert_ptr_nonnull(mkdtemp(daemon.folder));
    snprintf(daemon.socket, sizeof daemon.socket, "%s/akd.sock", daemon.folder);
    snprintf(daemon.configuration, sizeof daemon.configuration, "/dev/null");
    return daemon;
}

const char *daemon_configure(struct test_daemon *daemon, const char *text) {
    char path[sizeof daemon->configuration];
    snprintf(path, sizeof path, "%s/akd.conf", daemon->folder);
    FILE *file = fopen(path, "we");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return memcpy(daemon->configuration, path, sizeof path);
}

pid_t daemon_spawn(const struct test_daemon *daemon, ...) {
    const char *words[16] = {"akd", "--socket", daemon->socket, "--config", daemon->configuration};
    va_list flags;
    va_start(flags, daemon);
    for (size_t at = 5; at + 1 < COUNT_OF(words) && (words[at] = va_arg(flags, const char *)); at++)
        continue;
    va_end(flags);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execv(daemon->program, (char **)words);
        _exit(127);
    }
    ck_assert_int_gt(child, 0);
    return child;
}

akd_client *daemon_client(const struct test_daemon *daemon, const char *device) {
    akd_client *client;
    akd_options options = {.size = sizeof options, .socket = daemon->socket, .device = device};
    assert_ok(akd_connect(&options, &client));
    return client;
}

void daemon_await(const struct test_daemon *daemon) {
    akd_client *client = daemon_client(daemon, NULL);
    akd_daemon_info info = {.size = sizeof info};
    while (akd_daemon_status(client, &info) != AKD_OK) {
        ck_assert_msg(is_running(daemon->pid), "akd ended as it started");
        pause_briefly();
    }
    akd_close(client);
}

void daemon_restart(struct test_daemon *daemon) {
    daemon->pid = daemon_spawn(daemon, "--threads", "2", NULL);
    daemon_await(daemon);
}

struct test_daemon daemon_start(void) {
    struct test_daemon daemon = daemon_prepare();
    daemon_restart(&daemon);
    return daemon;
}

struct test_daemon daemon_start_with(const char *configuration) {
    struct test_daemon daemon = daemon_prepare();
    daemon_configure(&daemon, configuration);
    daemon_restart(&daemon);
    return daemon;
}

int exit_status_of(pid_t child) {
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void daemon_kill(struct test_daemon *daemon) {
    kill(daemon->pid, SIGKILL);
    ck_assert_int_eq(exit_status_of(daemon->pid), -SIGKILL);
    daemon->pid = 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

bool daemon_remove_folder(const struct test_daemon *daemon) {
    return nftw(daemon->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0;
}

void daemon_finish(struct test_daemon *daemon) {
    if (daemon->pid) {
        kill(daemon->pid, SIGTERM);
        ck_assert_int_eq(exit_status_of(daemon->pid), 0);
    }
    ck_assert(daemon_remove_folder(daemon));
}

akd_daemon_info daemon_info(akd_client *client) {
    akd_daemon_info info = {.size = sizeof info};
    assert_ok(akd_daemon_status(client, &info));
    return info;
}

void await_jobs(akd_client *client, uint64_t count) {
    for (;; pause_briefly()) {
        akd_daemon_info info = daemon_info(client);
        if (info.jobs_active + info.jobs_done + info.jobs_failed >= count)
            return;
    }
}

struct process {
    char name[17];
    char state;
    pid_t parent;
};

static struct process look_at(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    struct process process = {.state = 'X'};
    FILE *file = fopen(path, "re");
    if (file &&
        fscanf(file, "%*d (%16[^)]) %c %d", process.name, &process.state, &process.parent) != 3)
        process.state = 'X';
    if (file)
        fclose(file);
    return process;
}

bool is_running(pid_t process) {
    return !strchr("XZ", look_at(process).state);
}

bool is_stopped(pid_t process) {
    return look_at(process).state == 'T';
}

void freeze(pid_t process) {
    ck_assert(process > 0 && kill(process, SIGSTOP) == 0);
    wait_until(is_stopped(process));
}

void kill_and_await(pid_t process) {
    ck_assert(process > 0 && kill(process, SIGKILL) == 0);
    wait_until(!is_running(process));
}

/* Counts them, and gives the first or 0. */
static int find_workers(const struct test_daemon *daemon, pid_t *first) {
    int count = 0;
    *first = 0;
    DIR *processes = opendir("/proc");
    ck_assert_ptr_nonnull(processes);
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = atoi(entry->d_name);
        struct process process = look_at(pid);
        if (process.parent == daemon->pid && is_running(pid) &&
            strcmp(process.name, "akd-worker") == 0 && count++ == 0)
            *first = pid;
    }
    closedir(processes);
    return count;
}

pid_t daemon_worker(const struct test_daemon *daemon) {
    pid_t first;
    find_workers(daemon, &first);
    return first;
}

int daemon_worker_count(const struct test_daemon *daemon) {
    return find_workers(daemon, &(pid_t){0});
}

int count_descriptors(pid_t process) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *folder = opendir(path);
    ck_assert_ptr_nonnull(folder);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char target[64] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0)
            count += !strstr(target, "memfd:akd-sim");
    }
    closedir(folder);
    return count;
}

int descriptors_at_rest(akd_client *client) {
    wait_until(daemon_info(client).clients == 1);
    /* akd closes its copy of a descriptor after the reply that passes it. Only the answer to a
     * later question shows that it has. */
    return count_descriptors((pid_t)daemon_info(client).pid);
}

rlim_t limit_descriptors(pid_t process, rlim_t count) {
    struct rlimit old;
    ck_assert(prlimit(process, RLIMIT_NOFILE, NULL, &old) == 0 &&
              prlimit(process, RLIMIT_NOFILE, &(struct rlimit){count, old.rlim_max}, NULL) == 0);
    return old.rlim_cur;
}
