#include "core/buffers.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "container.h"
#include "core/task.h"
#include "pages.h"

static struct buffer *buffer_of(uv_work_t *work) {
    return CONTAINER_OF(work, struct buffer, work);
}

/* Off the loop: unmapping and freeing pages takes milliseconds. */
static void unmap(uv_work_t *work) {
    struct buffer *buffer = buffer_of(work);
    struct backend *backend = buffer->store->backend;
    if (buffer->memory) {
        if (backend->detach)
            backend->detach(backend, buffer->memory);
        munmap(buffer->memory, buffer->bytes);
    }
    close(buffer->descriptor);
}

static void forget(uv_work_t *work, int status) {
    (void)status;
    struct buffer *buffer = buffer_of(work);
    buffer->store->count--;
    buffer->store->bytes -= buffer->bytes;
    free(buffer);
}

/* `sign` is 1 to count it, and -1 to stop. */
static void count_at_home(const struct buffer *buffer, int sign) {
    if (!buffer->home)
        return;
    uint64_t bytes = (uint64_t)sign * buffer->bytes;
    buffer->home->resident_bytes += bytes;
    buffer->home->reserved_bytes += bytes;
    buffer->account->resident_bytes += bytes;
    buffer->account->used.device_memory += bytes;
}

void buffer_set_home(struct buffer *buffer, struct device *home) {
    count_at_home(buffer, -1);
    buffer->home = home;
    count_at_home(buffer, 1);
}

static void discharge(struct buffer *buffer) {
    LIST_REMOVE(buffer, charges);
    buffer->is_charged = false;
    account_remove_shared(buffer->account, buffer->bytes);
}

/* The next that is idle, from `buffer` on; or NULL. One with unfetched results is no cache. */
static struct buffer *next_idle(struct buffer *buffer) {
    while (buffer && (buffer->holders > buffer->tables || buffer->home))
        buffer = LIST_NEXT(buffer, charges);
    return buffer;
}

/* Until `account` has room for the bytes; or if that is NULL, until the ledger has. */
static void discharge_idle(struct buffer_store *store, const struct ledger *ledger,
                           const struct account *account, uint64_t bytes) {
    struct buffer *buffer = LIST_FIRST(&store->charged);
    while (bytes > (account ? account_free_shared(account) : ledger_free_bytes(ledger)) &&
           (buffer = next_idle(buffer))) {
        struct buffer *next = LIST_NEXT(buffer, charges);
        if (!account || buffer->account == account)
            discharge(buffer);
        buffer = next;
    }
}

void buffer_store_make_room(struct buffer_store *store, const struct ledger *ledger,
                            uint64_t bytes) {
    discharge_idle(store, ledger, NULL, bytes);
}

akd_status buffer_charge(struct buffer *buffer, struct failure *failure) {
    struct account *account = buffer->account;
    if (buffer->is_charged || !account)
        return AKD_OK;
    discharge_idle(buffer->store, account->ledger, account, buffer->bytes);
    discharge_idle(buffer->store, account->ledger, NULL, buffer->bytes);
    TRY(account_add_shared(account, buffer->bytes, failure));
    buffer->is_charged = true;
    LIST_INSERT_HEAD(&buffer->store->charged, buffer, charges);
    return AKD_OK;
}

void buffer_hold(struct buffer *buffer) {
    buffer->holders++;
}

void buffer_release(struct buffer *buffer) {
    if (--buffer->holders > 0)
        return;
    for (struct buffer_observer *each = LIST_FIRST(&buffer->observers), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        each->on_free(each);
    }
    if (buffer->is_read_only)
        LIST_REMOVE(buffer, siblings);
    buffer_set_home(buffer, NULL);
    if (buffer->is_charged)
        discharge(buffer);
    uv_queue_work(buffer->store->loop, &buffer->work, unmap, forget);
}

/* Closes the descriptor if it gives NULL. */
static struct buffer *adopt(struct buffer_store *store, int descriptor) {
    struct buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        close(descriptor);
        return NULL;
    }
    *buffer = (struct buffer){.store = store, .descriptor = descriptor, .holders = 1};
    store->count++;
    return buffer;
}

void buffer_store_discard(struct buffer_store *store, int descriptor) {
    struct buffer *buffer = descriptor >= 0 ? adopt(store, descriptor) : NULL;
    if (buffer)
        buffer_release(buffer);
}

static void attach(uv_work_t *work) {
    struct buffer *buffer = buffer_of(work);
    struct backend *backend = buffer->store->backend;
    backend->attach(backend, buffer->memory, buffer->bytes);
}

static void attached(uv_work_t *work, int status) {
    (void)status;
    buffer_release(buffer_of(work));
}

/* A file that could shrink, or whose pages could fail to appear, would end akd with SIGBUS. The
 * seals come first, since asking another file system for anything might block. */
static akd_status examine(int descriptor, struct stat *status, bool *is_read_only,
                          struct failure *failure) {
    int seals = fcntl(descriptor, F_GET_SEALS);
    struct statfs system;
    if (seals >= 0 && (fstatfs(descriptor, &system) != 0 || fstat(descriptor, status) != 0))
        return fail_errno(failure, "cannot measure a buffer");
    if (seals < 0 || system.f_type != TMPFS_MAGIC)
        return fail(failure, AKD_BAD_ARGUMENT, "a buffer must be a memfd of ordinary pages");
    if (!(seals & F_SEAL_SHRINK))
        return fail(failure, AKD_BAD_ARGUMENT, "a buffer must be sealed with F_SEAL_SHRINK");
    if (status->st_size == 0)
        return fail(failure, AKD_BAD_ARGUMENT, "a buffer must not be empty");
    *is_read_only = seals & F_SEAL_WRITE;
    return AKD_OK;
}

static struct buffer *find_read_only(const struct buffer_store *store,
                                     const struct account *account, const struct stat *status) {
    struct buffer *buffer = LIST_FIRST(&store->read_only);
    while (buffer && !(buffer->inode == status->st_ino && buffer->account == account &&
                       buffer->bytes == (size_t)status->st_size))
        buffer = LIST_NEXT(buffer, siblings);
    return buffer;
}

/* Maps the new buffer, or finds its twin. Either way the result has one more holder. */
static akd_status map(struct buffer *fresh, struct account *account, struct buffer **mapped,
                      struct failure *failure) {
    struct buffer_store *store = fresh->store;
    struct stat status;
    bool is_read_only = false;
    TRY(examine(fresh->descriptor, &status, &is_read_only, failure));
    struct buffer *twin = is_read_only ? find_read_only(store, account, &status) : NULL;
    if (twin) {
        TRY(buffer_charge(twin, failure));
        buffer_hold(*mapped = twin);
        return AKD_OK;
    }
    fresh->account = account;
    store->bytes += fresh->bytes = (size_t)status.st_size;
    TRY(buffer_charge(fresh, failure));
    fresh->memory = pages_map(fresh->descriptor, fresh->bytes, !is_read_only);
    if (!fresh->memory)
        return fail_errno(failure, "cannot map a buffer of %zu bytes", fresh->bytes);
    fresh->inode = status.st_ino;
    fresh->is_read_only = is_read_only;
    if (is_read_only)
        LIST_INSERT_HEAD(&store->read_only, fresh, siblings);
    /* Pinning a private mapping would copy it. */
    if (store->backend->attach && !is_read_only) {
        buffer_hold(fresh);
        uv_queue_work(store->loop, &fresh->work, attach, attached);
    }
    buffer_hold(*mapped = fresh);
    return AKD_OK;
}

akd_status buffer_open(struct buffer_store *store, struct account *account, int descriptor,
                       struct buffer **buffer, struct failure *failure) {
    struct buffer *fresh = adopt(store, descriptor);
    if (!fresh)
        return fail(failure, AKD_NO_MEMORY, "there is no memory to list a buffer");
    akd_status status = map(fresh, account, buffer, failure);
    buffer_release(fresh);
    return status;
}
