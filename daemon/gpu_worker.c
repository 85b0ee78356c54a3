#include "gpu_worker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "core/placement.h"
#include "server/server.h"
#include "user/user.h"
#include "workers/own_libraries.h"

/* A child dies with akd, and otherwise only when akd says: a Ctrl-C reaches them both, and akd
 * wants running jobs finished. If akd has already died, the socket says so. */
static void tie_to_parent(const char *name) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, name);
    signal(SIGHUP, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    /* A compiler that a driver runs must not keep these open. */
    fcntl(CHILD_SOCKET, F_SETFD, FD_CLOEXEC);
    fcntl(CHILD_LIVENESS_PIPE, F_SETFD, FD_CLOEXEC);
    own_libraries_end_preload();
}

static int send_last_word(const Akd__Reply *reply) {
    struct channel channel;
    struct failure failure;
    channel_open(&channel, CHILD_SOCKET, 0);
    akd_status status = channel_queue(&channel, &reply->base, -1, &failure);
    while (status == AKD_OK && (status = channel_flush(&channel, &failure)) == AKD_PENDING)
        status = poll(&(struct pollfd){CHILD_SOCKET, POLLOUT, 0}, 1, -1) > 0 ? AKD_OK : AKD_SYSTEM;
    channel_close(&channel);
    return status != AKD_OK;
}

int gpu_worker_discover(const char *driver) {
    tie_to_parent("akd-discover");
    static struct gpu_info found[GPU_MAX_DEVICES];
    struct failure failure;
    int count = 0;
    failure.status = gpu_discover(driver, found, &count, &failure);

    Akd__Device messages[GPU_MAX_DEVICES], *pointers[GPU_MAX_DEVICES];
    Akd__Reply reply = reply_to(0, &failure);
    Akd__Answer answer = AKD__ANSWER__INIT;
    answer.devices = pointers;
    reply.answer = &answer;
    for (int index = 0; failure.status == AKD_OK && index < count; index++) {
        messages[index] = device_to_message(driver, &found[index]);
        messages[index].has_traits = true;
        messages[index].traits =
            (ProtobufCBinaryData){sizeof found[index].traits, (uint8_t *)&found[index].traits};
        pointers[answer.n_devices++] = &messages[index];
    }
    return send_last_word(&reply);
}

static akd_status open_device(const char *device, struct backend **backend,
                              struct failure *failure) {
    char driver[DEVICE_NAME_SIZE];
    size_t length = strcspn(device, ":");
    snprintf(driver, sizeof driver, "%.*s", (int)length, device);
    /* The id has akd's number for the card, but this process has a client's list of cards. */
    const char *number = setting(CHILD_CARD_VARIABLE);
    number = number ? number : device + length + (device[length] == ':');
    return gpu_open(driver, (int)strtol(number, NULL, 10), backend, failure);
}

static void add_line(void *report, const char *line) {
    fprintf(report, "%s\n", line);
}

int gpu_worker_tune(const char *device) {
    tie_to_parent("akd-tuner");
    Akd__Answer answer = AKD__ANSWER__INIT;
    struct failure failure;
    struct backend *backend = NULL;
    FILE *report = open_memstream(&answer.report, &(size_t){0});
    failure.status = report ? open_device(device, &backend, &failure)
                            : fail_errno(&failure, "cannot start a report");
    if (failure.status == AKD_OK) {
        failure.status = gpu_tune(backend, add_line, report, &failure);
        backend->close(backend);
    }
    if (report)
        fclose(report);
    Akd__Reply reply = reply_to(0, &failure);
    reply.answer = &answer;
    int status = send_last_word(&reply);
    free(answer.report);
    return status;
}

static void on_ready(void *context) {
    (void)context;
    placement_hasten_thread();
}

/* `status` is that of opening the back end. */
static int serve(const char *device, akd_status status, struct backend *backend,
                 struct failure *failure) {
    struct server_options options = {.ready = on_ready,
                                     .backend = backend,
                                     .device = device,
                                     .systemd = &(struct systemd){.socket = -1}};
    if (status != AKD_OK || server_run(&options, failure) != AKD_OK) {
        Akd__Reply reply = reply_to(0, failure);
        send_last_word(&reply);
        return EXIT_FAILURE;
    }
    if (backend->close)
        backend->close(backend);
    return EXIT_SUCCESS;
}

int gpu_worker_serve(const char *device) {
    tie_to_parent("akd-worker");
    struct failure failure;
    struct backend *backend = NULL;
    akd_status status = open_device(device, &backend, &failure);
    return serve(device, status, backend, &failure);
}

/* ---- Users' own code ---- */

/* A compiler cannot be interrupted. So a timer tells akd, which kills this process. */
static struct {
    timer_t timer;
    long seconds;
    struct backend untimed;
} compiling;

static void give_up_compiling(union sigval unused) {
    (void)unused;
    struct failure failure;
    failure_set(&failure, AKD_LIMIT, "compiling took more than the limit of %ld s",
                compiling.seconds);
    Akd__Reply reply = reply_to(0, &failure);
    send_last_word(&reply);
}

/* 0 stops it. */
static void set_timer(long seconds) {
    timer_settime(compiling.timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
}

static akd_status prepare_in_time(struct backend *backend, const struct job *job,
                                  struct failure *failure) {
    set_timer(compiling.seconds);
    akd_status status = compiling.untimed.prepare(backend, job, failure);
    set_timer(0);
    return status;
}

static akd_status plan_in_time(struct backend *backend, const struct job *job,
                               struct workspace *workspace, struct plan **plan,
                               struct failure *failure) {
    set_timer(compiling.seconds);
    akd_status status = compiling.untimed.plan(backend, job, workspace, plan, failure);
    set_timer(0);
    return status;
}

static akd_status open_for_user(const char *device, int threads, struct backend **backend,
                                struct failure *failure) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = give_up_compiling};
    if (timer_create(CLOCK_MONOTONIC, &event, &compiling.timer) != 0)
        return fail_errno(failure, "cannot make a timer");
    if (strcmp(device, "cpu") == 0) {
        TRY(user_open_cpu(threads, setting("AKD_ISA"), backend, failure));
    } else {
        TRY(open_device(device, backend, failure));
        user_convert_gpu(*backend);
    }
    compiling.untimed = **backend;
    (*backend)->prepare = compiling.untimed.prepare ? prepare_in_time : NULL;
    (*backend)->plan = plan_in_time;
    return AKD_OK;
}

int gpu_worker_serve_user(const char *settings) {
    tie_to_parent("akd-user");
    setpgid(0, 0);
    char *rest;
    int threads = (int)strtol(settings, &rest, 10);
    compiling.seconds = strtol(rest + (*rest == ','), &rest, 10);
    const char *device = rest + (*rest == ',');
    struct failure failure;
    struct backend *backend = NULL;
    akd_status status = open_for_user(device, threads, &backend, &failure);
    return serve(device, status, backend, &failure);
}
