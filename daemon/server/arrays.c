#include "server/arrays.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array_file.h"
#include "core/log.h"

/* The owner is in the stored name, which only akd writes. Of two with one name, the higher serial
 * replaced the other. */
#define STORED_NAME "array-%" PRIu32 "-%" PRIu64

struct stored_name {
    char text[64];
};

static struct stored_name stored_name_of(const struct named_array *array) {
    struct stored_name name;
    snprintf(name.text, sizeof name.text, STORED_NAME, array->buffer->account->user, array->serial);
    return name;
}

akd_status arrays_find(const struct named_arrays *arrays, const struct account *account,
                       const char *name, struct named_array **found, struct failure *failure) {
    for (*found = TAILQ_FIRST(&arrays->list); *found; *found = TAILQ_NEXT(*found, siblings))
        if ((*found)->buffer->account == account && strcmp((*found)->description->name, name) == 0)
            return AKD_OK;
    return fail(failure, AKD_NOT_FOUND, "you have no array named \"%s\"", name);
}

static void forget(struct named_array *array) {
    buffer_release(array->buffer);
    akd__array__free_unpacked(array->description, NULL);
    free(array);
}

static void discard(struct named_arrays *arrays, struct named_array *array) {
    systemd_unstore(arrays->systemd, stored_name_of(array).text);
    forget(array);
}

void arrays_drop(struct named_arrays *arrays, struct named_array *array) {
    TAILQ_REMOVE(&arrays->list, array, siblings);
    discard(arrays, array);
}

/* Gives an array that is in no list yet, and the one that has its name, or NULL. */
static akd_status open_array(struct named_arrays *arrays, struct buffer *buffer, uint64_t serial,
                             struct named_array **array, struct named_array **namesake,
                             struct failure *failure) {
    if (!buffer->is_read_only)
        return fail(failure, AKD_BAD_ARGUMENT, "a named array must be sealed with F_SEAL_WRITE");
    Akd__Array *description;
    TRY(array_file_describe(buffer->memory, buffer->bytes, &description, failure));
    *array = malloc(sizeof **array);
    if (!*array) {
        akd__array__free_unpacked(description, NULL);
        return fail(failure, AKD_NO_MEMORY, "there is no memory to list an array");
    }
    **array = (struct named_array){.buffer = buffer, .description = description, .serial = serial};
    buffer_hold(buffer);
    arrays_find(arrays, buffer->account, description->name, namesake, failure);
    return AKD_OK;
}

static akd_status check_room(const struct named_arrays *arrays, const struct account *account,
                             struct failure *failure) {
    int all = 0, own = 0;
    for (struct named_array *each = TAILQ_FIRST(&arrays->list); each;
         each = TAILQ_NEXT(each, siblings)) {
        all++;
        own += each->buffer->account == account;
    }
    if (own >= USER_MAX_ARRAYS || all >= MAX_ARRAYS)
        return fail(failure, AKD_LIMIT,
                    "a user may have %d named arrays, and all users %d, but no more",
                    USER_MAX_ARRAYS, MAX_ARRAYS);
    return AKD_OK;
}

akd_status arrays_put(struct named_arrays *arrays, struct buffer *buffer, bool if_absent,
                      bool *was_present, struct failure *failure) {
    struct named_array *array, *old;
    TRY(open_array(arrays, buffer, ++arrays->last_serial, &array, &old, failure));
    akd_status status = old ? AKD_OK : check_room(arrays, buffer->account, failure);
    *was_present = old && if_absent;
    /* systemd would not store the same file twice. */
    if (status != AKD_OK || *was_present || (old && old->buffer == buffer)) {
        forget(array);
        return status;
    }
    systemd_store(arrays->systemd, stored_name_of(array).text, buffer->descriptor);
    TAILQ_INSERT_TAIL(&arrays->list, array, siblings);
    if (old)
        arrays_drop(arrays, old);
    return AKD_OK;
}

static akd_status restore(struct named_arrays *arrays, struct buffer *buffer, uint64_t serial,
                          struct failure *failure) {
    struct named_array *array, *other;
    TRY(open_array(arrays, buffer, serial, &array, &other, failure));
    if (other && other->serial > serial) {
        discard(arrays, array);
        return AKD_OK;
    }
    TAILQ_INSERT_TAIL(&arrays->list, array, siblings);
    if (other)
        arrays_drop(arrays, other);
    return AKD_OK;
}

void arrays_init(struct named_arrays *arrays, const struct systemd *systemd) {
    *arrays = (struct named_arrays){.systemd = systemd};
    TAILQ_INIT(&arrays->list);
}

void arrays_restore(struct named_arrays *arrays, struct buffer_store *store,
                    struct ledger *ledger) {
    const struct systemd *systemd = arrays->systemd;
    for (int at = 0; at < systemd->descriptor_count; at++) {
        uint32_t user;
        uint64_t serial;
        if (sscanf(systemd->names[at], STORED_NAME, &user, &serial) != 2)
            continue;
        arrays->last_serial = serial > arrays->last_serial ? serial : arrays->last_serial;
        struct account *account;
        struct buffer *buffer = NULL;
        struct failure failure;
        /* One that cannot be opened stays in the store, for a daemon that can. */
        if (ledger_find_account(ledger, user, &account, &failure) != AKD_OK ||
            buffer_open(store, account, systemd->first_descriptor + at, &buffer, &failure) !=
                AKD_OK ||
            restore(arrays, buffer, serial, &failure) != AKD_OK)
            log_line("cannot take back an array of user %u: %s", user, failure.message);
        if (buffer)
            buffer_release(buffer);
    }
}

void arrays_close(struct named_arrays *arrays) {
    for (struct named_array *each = TAILQ_FIRST(&arrays->list), *next; each; each = next) {
        next = TAILQ_NEXT(each, siblings);
        forget(each);
    }
    TAILQ_INIT(&arrays->list);
}
