#include "residence.h"

#include <stdio.h>
#include <string.h>

#include "job_check.h"
#include "last_error.h"
#include "remote.h"

static void name_residence(char device[DEVICE_NAME_SIZE]) {
    size_t length = strlen(device);
    if (strcmp(device, "auto") == 0 || strcmp(device, "local") == 0 || strcmp(device, "cpu") == 0)
        device[0] = '\0';
    else if (length > 0 && !strchr(device, ':'))
        snprintf(device + length, DEVICE_NAME_SIZE - length, ":0");
}

akd_status residence_check_device(akd_client *client, const char *name,
                                  char device[DEVICE_NAME_SIZE], struct failure *failure) {
    TRY(device_name_copy(device, name ? name : "", failure));
    name_residence(device);
    return device[0] ? call_try_device(client, name, failure) : AKD_OK;
}

/* Holds the array that an operand lies in, if it is resident or read-only. */
static struct residence *hold_array(akd_client *client, const void *start, int64_t bytes,
                                    struct hold *hold) {
    *hold = (struct hold){NULL, 0};
    session_lock(&client->session);
    if (start && bytes && shared_memory_find(&client->memory, start, (size_t)bytes, hold) &&
        !shared_memory_residence(*hold))
        shared_memory_release(&client->memory, hold);
    session_unlock(&client->session);
    return shared_memory_residence(*hold);
}

static struct residence *hold_operand(akd_client *client, const struct call *call, enum slot slot,
                                      struct hold *hold) {
    const struct job *job = &call->job;
    if (slot == SLOT_INPUT && call->scattered)
        return hold_array(client, call->fields->input.data, 1, hold);
    return hold_array(client, job->operands[slot].data ? operand_span(&job->operands[slot]) : NULL,
                      job->operands[slot].bytes, hold);
}

static void release(akd_client *client, struct hold *hold) {
    session_lock(&client->session);
    shared_memory_release(&client->memory, hold);
    session_unlock(&client->session);
}

/* Drops this process's copy on the device if a parent or child has written the array since. */
static akd_status drop_stale_copy(akd_client *client, struct hold hold, bool is_overwritten,
                                  struct failure *failure) {
    struct residence *residence = shared_memory_residence(hold);
    session_lock(&client->session);
    uint64_t written = residence->versions->written;
    bool is_behind = residence->known != written;
    bool is_elsewhere = is_behind && !is_overwritten && residence_is_unfetched(residence);
    if (is_behind && !is_elsewhere) {
        shared_memory_withdraw(&client->memory, hold);
        residence->known = written;
    }
    session_unlock(&client->session);
    if (is_elsewhere)
        return fail(failure, AKD_DATA_LOST,
                    "a parent or child process has written to this resident array on %s, and has "
                    "not fetched it",
                    residence->device);
    return AKD_OK;
}

static akd_status fetch(akd_client *client, struct hold hold, struct failure *failure) {
    struct residence *residence = shared_memory_residence(hold);
    uint64_t written = residence->versions->written;
    if (!residence_is_unfetched(residence))
        return AKD_OK;
    TRY(drop_stale_copy(client, hold, false, failure));
    struct call call = {.fields = &(struct job_fields){0}, .job = job_to_fetch(residence->whole)};
    memcpy(call.device, residence->device, sizeof call.device);
    TRY(job_check(&call.job, failure));
    TRY(remote_run(client, &call, NULL, failure));
    session_lock(&client->session);
    if (residence->versions->fetched < written)
        residence->versions->fetched = written;
    session_unlock(&client->session);
    return AKD_OK;
}

void residence_pick_device(akd_client *client, struct call *call) {
    for (enum slot slot = 0; slot < SLOT_COUNT && strcmp(call->device, "auto") == 0; slot++) {
        struct hold hold;
        const struct residence *residence = hold_operand(client, call, slot, &hold);
        if (residence && residence->device[0] && slot != SLOT_OFFSETS) {
            memcpy(call->device, residence->device, sizeof call->device);
            call->reason = "an operand is resident there";
        }
        release(client, &hold);
    }
}

/* Whether the operand is an output that covers the whole array, whose old contents are then not
 * needed. An input in the same array is handled separately, and fetches them. */
static bool overwrites(const struct job *job, enum slot slot, const struct residence *residence) {
    return slot >= SLOT_OUTPUT && job->operands[slot].data == residence->whole.start &&
           (size_t)job->operands[slot].bytes == residence->whole.bytes;
}

static akd_status prepare_operand(akd_client *client, struct call *call, enum slot slot,
                                  struct hold hold, struct failure *failure) {
    struct job *job = &call->job;
    struct residence *residence = shared_memory_residence(hold);
    bool is_output = slot >= SLOT_OUTPUT;
    if (is_output && residence->is_read_only)
        return fail(failure, AKD_BAD_ARGUMENT, "`%s` lies in a named array, which is read-only",
                    job_operand_name(job, slot));
    if (!residence->device[0])
        return AKD_OK;

    char device[DEVICE_NAME_SIZE];
    name_residence(memcpy(device, call->device, sizeof device));
    /* A user's code has a worker of its own, which is given the host's copy. */
    bool host_reads_it = operations[job->operation]->is_users_code || slot == SLOT_OFFSETS ||
                         (slot == SLOT_INPUT && call->scattered);
    bool is_overwritten = overwrites(job, slot, residence);
    if (strcmp(device, residence->device) == 0 && !host_reads_it) {
        TRY(drop_stale_copy(client, hold, is_overwritten, failure));
        job->operands[slot].is_resident = true;
        job->operands[slot].was_written = residence_is_unfetched(residence) && !is_overwritten;
        return AKD_OK;
    }
    akd_status status = fetch(client, hold, failure);
    if (!is_output || (status != AKD_OK && !(status == AKD_DATA_LOST && is_overwritten)))
        return status;
    session_lock(&client->session);
    shared_memory_withdraw(&client->memory, hold);
    residence_note_write(residence, true);
    session_unlock(&client->session);
    return AKD_OK;
}

akd_status residence_prepare(akd_client *client, struct call *call, struct failure *failure) {
    FOR_EACH_OPERAND (slot, &call->job)
        call->job.operands[slot].is_resident = call->job.operands[slot].was_written = false;
    akd_status status = AKD_OK;
    for (enum slot slot = 0; slot < SLOT_COUNT && status == AKD_OK; slot++) {
        struct hold hold;
        if (hold_operand(client, call, slot, &hold))
            status = prepare_operand(client, call, slot, hold, failure);
        release(client, &hold);
    }
    return status;
}

static akd_status share(akd_client *client, const char *name, const void *data, size_t bytes,
                        void **memory, struct failure *failure) {
    TRY(check_given(client, "client", failure));
    TRY(check_given(memory, "memory", failure));
    char device[DEVICE_NAME_SIZE];
    TRY(residence_check_device(client, name, device, failure));
    session_lock(&client->session);
    akd_status status =
        device[0] ? shared_memory_allocate_resident(&client->memory, bytes, device, memory, failure)
                  : shared_memory_allocate(&client->memory, bytes, memory, failure);
    session_unlock(&client->session);
    if (status == AKD_OK && data)
        memcpy(*memory, data, bytes);
    else if (status == AKD_OK && !device[0])
        memset(*memory, 0, bytes);
    return status;
}

akd_status akd_share(akd_client *client, const char *device, const void *data, size_t bytes,
                     void **memory) {
    return PUBLISH(share, client, device, data, bytes, memory);
}

akd_status residence_fetch(akd_client *client, const void *memory, struct failure *failure) {
    TRY(check_given(client, "client", failure));
    struct hold hold;
    struct residence *residence = hold_array(client, memory, 1, &hold);
    akd_status status = residence ? fetch(client, hold, failure) : AKD_OK;
    release(client, &hold);
    return status;
}

akd_status akd_fetch(akd_client *client, const void *memory) {
    return PUBLISH(residence_fetch, client, memory);
}
