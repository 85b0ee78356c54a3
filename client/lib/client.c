/* A client's life: its start, its end, and fork(). */
#include "client.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "last_error.h"
#include "remote.h"
#include "streams.h"
#include "structs.h"

/* Each of a client's two pools keeps this much memory warm at most, or a sixteenth of the
 * machine's. */
#define POOL_LIMIT_BYTES ((size_t)1 << 30)

/* Less cached workspace than this is not worth a thread to give it back. */
#define NEGLIGIBLE_BYTES ((size_t)4 << 20)

/* The library's only global state: fork() must reach every client. */
static pthread_mutex_t clients_lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, akd_client) clients = TAILQ_HEAD_INITIALIZER(clients);

#define FOR_EACH_CLIENT(client)                                   \
    for (akd_client * (client) = TAILQ_FIRST(&clients); (client); \
         (client) = TAILQ_NEXT(client, siblings))

/* ---- Caches ---- */

static void trim_caches(void *context) {
    akd_client *client = context;
    block_pool_trim(&client->blocks);
    session_lock(&client->session);
    shared_memory_trim(&client->memory);
    session_unlock(&client->session);
}

void client_note_workspace(akd_client *client) {
    if (client->blocks.idle_bytes > NEGLIGIBLE_BYTES && !helpers_note_cached(&client->helpers))
        block_pool_offer(&client->blocks);
}

/* Linux cannot reclaim idle shared memory as it can idle workspace, so libakd must free it. */
void client_note_shared_memory(akd_client *client) {
    if (!client->memory.has_large_idle || helpers_note_cached(&client->helpers))
        return;
    session_lock(&client->session);
    shared_memory_trim(&client->memory);
    session_unlock(&client->session);
}

/* ---- fork ---- */

static void before_fork(void) {
    pthread_mutex_lock(&clients_lock);
    FOR_EACH_CLIENT(client) {
        helpers_before_fork(&client->helpers);
    }
    FOR_EACH_CLIENT(client) {
        session_lock(&client->session);
        thread_pool_lock(&client->helpers.pool);
        pthread_mutex_lock(&client->blocks.lock);
        shared_memory_before_fork(&client->memory);
    }
}

static void unlock_clients(bool in_child) {
    FOR_EACH_CLIENT(client) {
        pthread_mutex_unlock(&client->blocks.lock);
        helpers_after_fork(&client->helpers, in_child);
        session_unlock(&client->session);
    }
    pthread_mutex_unlock(&clients_lock);
}

static void after_fork(void) {
    unlock_clients(false);
}

static void after_fork_in_child(void) {
    FOR_EACH_CLIENT(client) {
        session_disown(&client->session);
        remote_disown_jobs(client);
        shared_memory_disown(&client->memory);
    }
    unlock_clients(true);
    FOR_EACH_CLIENT(client) {
        block_pool_trim(&client->blocks);
    }
}

static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

/* ---- The start and the end ---- */

static akd_status introduce(struct session *session, const akd_options *options,
                            struct failure *failure) {
    snprintf(session->name, sizeof session->name, "%s",
             options && options->name ? options->name : program_invocation_short_name);
    const char *text = setting("AKD_WEIGHT");
    char *end = "";
    long weight = options && options->weight ? options->weight
                  : text                     ? strtol(text, &end, 10)
                                             : USUAL_WEIGHT;
    if (*end)
        return fail(failure, AKD_BAD_ARGUMENT, "AKD_WEIGHT is \"%s\", which is not a whole number",
                    text);
    session->weight = (uint32_t)weight;
    return weight_check(weight, failure);
}

static akd_status configure(akd_client *client, const akd_options *options,
                            struct failure *failure) {
    struct struct_room room;
    if (options)
        TRY(READ_STRUCT(akd_options, options, &room, failure));
    if (options && options->reserved)
        return fail(failure, AKD_BAD_ARGUMENT, "`reserved` is %d, but must be 0",
                    options->reserved);
    const char *device = options && options->device ? options->device : setting("AKD_DEVICE");
    const char *socket = options && options->socket ? options->socket : setting("AKD_SOCKET");
    TRY(device_name_copy(client->device, device ? device : "auto", failure));
    TRY(cpu_backend_init(&client->local, 1, setting("AKD_ISA"), failure));
    TRY(helpers_init(&client->helpers, options ? options->threads : 0, trim_caches, client,
                     failure));
    TRY(session_init(&client->session, socket, failure));
    TRY(introduce(&client->session, options, failure));

    size_t machine_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    size_t pool_limit =
        machine_bytes / 16 < POOL_LIMIT_BYTES ? machine_bytes / 16 : POOL_LIMIT_BYTES;
    block_pool_init(&client->blocks, pool_limit);
    shared_memory_init(&client->memory, &client->session, pool_limit, machine_bytes);
    return AKD_OK;
}

static akd_status open_client(const akd_options *options, akd_client **opened,
                              struct failure *failure) {
    TRY(check_given(opened, "client", failure));
    akd_client *client = calloc(1, sizeof *client);
    *opened = NULL;
    if (!client)
        return fail_errno(failure, "cannot make a client");
    if (configure(client, options, failure) != AKD_OK) {
        free(client);
        return failure_status(failure);
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&clients_lock);
    /* Last, so that fork() locks a client before its companion, as all else does. */
    TAILQ_INSERT_TAIL(&clients, client, siblings);
    pthread_mutex_unlock(&clients_lock);
    *opened = client;
    return AKD_OK;
}

akd_status akd_connect(const akd_options *options, akd_client **client) {
    return PUBLISH(open_client, options, client);
}

static void close_client(akd_client *client) {
    remote_cancel_jobs(client);
    pthread_mutex_lock(&clients_lock);
    TAILQ_REMOVE(&clients, client, siblings);
    pthread_mutex_unlock(&clients_lock);
    stream_client_close(client->bound);
    helpers_stop(&client->helpers);
    session_disown(&client->session);
    shared_memory_clear(&client->memory);
    block_pool_trim(&client->blocks);
    free(client);
}

void akd_close(akd_client *client) {
    if (client && client->companion)
        close_client(client->companion);
    if (client)
        close_client(client);
}

/* With the client's lock held. Makes its event descriptor signal the companion's jobs too. */
static akd_status watch_companion(akd_client *client, struct failure *failure) {
    if (!client->companion || !events_exist(&client->session.events))
        return AKD_OK;
    int descriptor;
    session_lock(&client->companion->session);
    akd_status status = session_event_descriptor(&client->companion->session, &descriptor, failure);
    struct descriptor set = client->companion->session.events.set;
    session_unlock(&client->companion->session);
    if (status == AKD_OK && !events_watch(&client->session.events, &set))
        return fail_errno(failure, "cannot watch the user's own daemon");
    return status;
}

static akd_status add_companion(akd_client *client, struct failure *failure) {
    akd_options options = {.size = sizeof options,
                           .name = client->session.name,
                           .weight = (int)client->session.weight,
                           .threads = client->helpers.chosen};
    akd_client *made;
    TRY(open_client(&options, &made, failure));
    made->session.dialer = (struct dialer){.avoids_system = true};
    session_lock(&client->session);
    bool is_first = !client->companion;
    client->companion = is_first ? made : client->companion;
    akd_status status = watch_companion(client, failure);
    session_unlock(&client->session);
    if (!is_first)
        close_client(made);
    return status;
}

akd_status client_of_own_daemon(akd_client *client, akd_client **own, struct failure *failure) {
    struct session *session = &client->session;
    session_lock(session);
    akd_status status =
        session->dialer.kind == DAEMON_UNKNOWN ? session_open(session, true, failure) : AKD_OK;
    bool is_systems = dialer_is_on_system(&session->dialer), has_companion = client->companion;
    session_unlock(session);
    TRY(status);
    if (is_systems && !has_companion)
        TRY(add_companion(client, failure));
    *own = is_systems ? client->companion : client;
    return AKD_OK;
}

static akd_status allocate(akd_client *client, size_t bytes, void **memory,
                           struct failure *failure) {
    TRY(check_given(client, "client", failure));
    TRY(check_given(memory, "memory", failure));
    session_lock(&client->session);
    akd_status status = shared_memory_allocate(&client->memory, bytes, memory, failure);
    session_unlock(&client->session);
    return status;
}

akd_status akd_alloc(akd_client *client, size_t bytes, void **memory) {
    return PUBLISH(allocate, client, bytes, memory);
}

void akd_free(akd_client *client, const void *memory) {
    if (!client || !memory)
        return;
    session_lock(&client->session);
    shared_memory_free(&client->memory, memory);
    session_unlock(&client->session);
    client_note_shared_memory(client);
}

akd_status akd_set_threads(akd_client *client, int threads) {
    struct failure failure;
    akd_status status = check_given(client, "client", &failure);
    return publish(status ? status : helpers_set_limit(&client->helpers, threads, &failure),
                   &failure);
}

int akd_threads(akd_client *client) {
    return client ? helpers_limit(&client->helpers) : 0;
}

static akd_status watch(akd_client *client, int *descriptor, struct failure *failure) {
    TRY(check_given(client, "client", failure));
    TRY(check_given(descriptor, "descriptor", failure));
    session_lock(&client->session);
    akd_status status = session_event_descriptor(&client->session, descriptor, failure);
    if (status == AKD_OK)
        status = watch_companion(client, failure);
    session_unlock(&client->session);
    return status;
}

akd_status akd_event_descriptor(akd_client *client, int *descriptor) {
    return PUBLISH(watch, client, descriptor);
}
