/* akd's command line. */
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/log.h"
#include "core/placement.h"
#include "cpu/cpu.h"
#include "detach.h"
#include "gpu_worker.h"
#include "machine.h"
#include "server/server.h"
#include "workers/own_libraries.h"

enum {
    EXIT_USAGE = 2
};

static const char help[] =
    "Usage: akd [--socket PATH] [--config FILE] [--threads N] [--idle-exit SECONDS] [--detach]\n"
    "\n"
    "Serves sort, top-k and reduce jobs on this machine's GPUs and CPU threads, in the\n"
    "foreground, until SIGTERM or `akctl stop`. Programs start their own akd when they find\n"
    "none, so most people never run this.\n"
    "\n"
    "  --socket PATH        where to listen (default: $AKD_SOCKET, else your own socket)\n"
    "  --config FILE        quotas and weights (default: ~/.config/akd.conf, if it exists)\n"
    "  --threads N          CPU threads (default: all that affinity and cgroups allow)\n"
    "  --idle-exit SECONDS  stop after so long with no client and no named array\n"
    "  --detach             go into the background once ready, and log to PATH.log\n"
    "  --version, --help\n"
    "\n"
    "Example:\n"
    "  akd --socket /tmp/akd.sock --threads 8 &\n"
    "  AKD_SOCKET=/tmp/akd.sock akctl status\n";

struct daemon_command {
    const char *socket, *config_path;
    int threads;
    double idle_exit_seconds;
    bool detach, is_automatic;
    struct sockaddr_un address;
    struct config config;
    struct systemd systemd;
    struct cpu_backend cpu;
};

static _Noreturn void exit_with_usage(void) {
    fputs("Try `akd --help`.\n", stderr);
    exit(EXIT_USAGE);
}

static double parse_number(const char *flag, double highest, bool whole) {
    char *end;
    double value = strtod(optarg, &end);
    if (*end || !(value > 0 && value <= highest) || (whole && value != floor(value))) {
        log_line("%s is \"%s\", but must be a %snumber above 0 and up to %.0f", flag, optarg,
                 whole ? "whole " : "", highest);
        exit_with_usage();
    }
    return value;
}

static void parse_flags(int count, char **words, struct daemon_command *command) {
    static const struct option flags[] = {
        {"socket", required_argument, NULL, 's'},
        {"config", required_argument, NULL, 'c'},
        {"threads", required_argument, NULL, 't'},
        {"idle-exit", required_argument, NULL, 'i'},
        {"detach", no_argument, NULL, 'd'},
        {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},
        {"automatic", no_argument, NULL, 'A'},
        {"worker", required_argument, NULL, 'W'},
        {"user-worker", required_argument, NULL, 'U'},
        {"discover", required_argument, NULL, 'D'},
        {"tune", required_argument, NULL, 'T'},
        {0},
    };
    for (int flag; (flag = getopt_long(count, words, "h", flags, NULL)) != -1;) {
        switch (flag) {
        case 's':
            command->socket = optarg;
            break;
        case 'c':
            command->config_path = optarg;
            break;
        case 't':
            command->threads = (int)parse_number("--threads", MAX_THREADS, true);
            break;
        case 'i':
            command->idle_exit_seconds = parse_number("--idle-exit", INT_MAX, false);
            break;
        case 'd':
            command->detach = true;
            break;
        case 'A':
            command->detach = command->is_automatic = true;
            command->socket = NULL;
            break;
        case 'V':
        case 'h':
            exit(fputs(flag == 'h' ? help : "akd " AKD_VERSION "\n", stdout) < 0);
        case 'W':
            exit(gpu_worker_serve(optarg));
        case 'U':
            exit(gpu_worker_serve_user(optarg));
        case 'T':
            exit(gpu_worker_tune(optarg));
        case 'D':
            exit(gpu_worker_discover(optarg));
        default:
            exit_with_usage();
        }
    }
    if (optind < count) {
        log_line("\"%s\" is not a flag", words[optind]);
        exit_with_usage();
    }
}

/* Each connection and each buffer takes a descriptor. */
static void allow_all_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void on_ready(void *context) {
    const struct daemon_command *command = context;
    if (command->detach)
        log_move_beside(command->address.sun_path);
    log_begin();
    log_line("version %s is serving %s with %s", AKD_VERSION, command->address.sun_path,
             command->cpu.backend.description);
    if (command->detach)
        detach_finish();
    placement_hasten_thread();
    systemd_notify(&command->systemd, "READY=1");
}

static akd_status load_config(struct daemon_command *command, struct failure *failure) {
    const char *folder = setting("XDG_CONFIG_HOME"), *home = setting("HOME");
    char usual[PATH_MAX];
    snprintf(usual, sizeof usual, folder ? "%s/akd.conf" : "%s/.config/akd.conf",
             folder ? folder
             : home ? home
                    : "");
    const char *path =
        command->config_path || access(usual, F_OK) != 0 ? command->config_path : usual;
    return config_load(&command->config, path, failure);
}

static akd_status find_address(struct daemon_command *command, struct failure *failure) {
    struct sockaddr_un *address = &command->address;
    if (command->systemd.socket < 0)
        return command->socket ? socket_address(command->socket, address, failure)
                               : socket_address_of_user(address, failure);
    if (getsockname(command->systemd.socket, (struct sockaddr *)address,
                    &(socklen_t){sizeof *address - 1}) != 0)
        return fail_errno(failure, "cannot use systemd's socket");
    return AKD_OK;
}

static akd_status serve(struct daemon_command *command, struct failure *failure) {
    TRY(load_config(command, failure));
    /* A daemon that a service's own program starts is no part of that service. */
    if (!command->detach)
        TRY(systemd_open(&command->systemd, failure));
    TRY(find_address(command, failure));
    if (command->detach && command->address.sun_path[0] != '/')
        return fail(failure, AKD_BAD_ARGUMENT, "--detach needs a socket path that starts with /");
    if (command->detach)
        TRY(detach_begin(failure));
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    allow_all_descriptors();
    own_libraries_hold();
    if (command->is_automatic)
        process_limits_shed();

    int threads = command->threads ? command->threads : (int)command->config.threads;
    TRY(cpu_backend_init(&command->cpu, threads ? threads : machine_threads(), setting("AKD_ISA"),
                         failure));
    struct server_options options = {.backend = &command->cpu.backend,
                                     .device = "cpu",
                                     .systemd = &command->systemd,
                                     .config = &command->config,
                                     .address = command->address,
                                     .is_users_own = !command->socket,
                                     .is_automatic = command->is_automatic,
                                     .idle_exit_seconds = command->idle_exit_seconds,
                                     .ready = on_ready,
                                     .context = command};
    return server_run(&options, failure);
}

int main(int count, char **words) {
    struct daemon_command command = {.socket = setting("AKD_SOCKET"), .systemd.socket = -1};
    parse_flags(count, words, &command);
    struct failure failure;
    akd_status status = serve(&command, &failure);
    if (status != AKD_OK)
        log_line("%s", failure.message);
    systemd_close(&command.systemd);
    config_free(&command.config);
    return status != AKD_OK;
}
