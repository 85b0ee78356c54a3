#include "staging.h"

#include <string.h>

#include "arrays.h"
#include "gaps.h"
#include "job_check.h"

/* An array that another process maps could not be detached from a stalled daemon. */
static bool needs_copy(const struct staging *staging, enum slot slot) {
    const struct job *job = &staging->job;
    return slot >= SLOT_OUTPUT && !job->operands[slot].is_resident &&
           job->operation != OPERATION_FETCH &&
           (job_overwrites_input(job, &job->operands[slot]) ||
            shared_memory_is_forked(staging->holds[slot]));
}

/* Holds each operand that is shared already, and takes room for a copy of each other. */
static akd_status reserve(struct staging *staging, struct shared_memory *memory, bool scattered,
                          void *copies[SLOT_COUNT], struct failure *failure) {
    struct job *work = &staging->job;
    FOR_EACH_OPERAND (slot, work) {
        int64_t bytes = work->operands[slot].bytes;
        if (!bytes || !work->operands[slot].data)
            continue;
        if (!(slot == SLOT_INPUT && scattered) &&
            shared_memory_find(memory, operand_span(&work->operands[slot]), (size_t)bytes,
                               &staging->holds[slot])) {
            if (!needs_copy(staging, slot))
                continue;
            staging->replaced[slot - SLOT_OUTPUT] = staging->holds[slot];
            staging->holds[slot].buffer = NULL;
        }
        TRY(shared_memory_take(memory, (size_t)gaps_copy_bytes(work, slot), &staging->holds[slot],
                               &copies[slot], failure));
    }
    return AKD_OK;
}

static void copy_in(struct staging *staging, const struct call *call,
                    void *const copies[SLOT_COUNT]) {
    struct job *work = &staging->job;
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
        if (!copies[slot])
            continue;
        if (slot == SLOT_INPUT && call->scattered) {
            array_gather(&call->fields->input, copies[slot], work);
            continue;
        }
        if (gaps_copy_bytes(work, slot) < work->operands[slot].bytes) {
            gaps_gather(work, slot, copies[slot]);
            continue;
        }
        if (slot < SLOT_OUTPUT)
            memcpy(copies[slot], operand_span(&work->operands[slot]),
                   (size_t)work->operands[slot].bytes);
        else
            staging->private_outputs[slot] = work->operands[slot].data;
        work->operands[slot].data = (char *)copies[slot] + work->operands[slot].lead;
    }
}

akd_status staging_copy_in(struct staging *staging, akd_client *client, const struct call *call,
                           struct failure *failure) {
    void *copies[SLOT_COUNT] = {0};
    TRY(reserve(staging, &client->memory, call->scattered, copies, failure));
    session_unlock(&client->session);
    copy_in(staging, call, copies);
    session_lock(&client->session);
    return AKD_OK;
}

/* Gives an operand a fresh copy, in place of the memory that it has. */
static akd_status move(struct staging *staging, akd_client *client, enum slot slot,
                       struct failure *failure) {
    struct job *job = &staging->job;
    if (job->operands[slot].was_written)
        return fail(failure, AKD_DATA_LOST,
                    "what jobs wrote to a resident array went when this process closed libakd's "
                    "descriptors");
    struct hold fresh, old = staging->holds[slot];
    void *copy;
    TRY(shared_memory_take(&client->memory, (size_t)job->operands[slot].bytes, &fresh, &copy,
                           failure));
    if (slot < SLOT_OUTPUT) {
        session_unlock(&client->session);
        memcpy(copy, operand_span(&job->operands[slot]), (size_t)job->operands[slot].bytes);
        session_lock(&client->session);
    } else if (!staging->private_outputs[slot]) {
        staging->private_outputs[slot] = job->operands[slot].data;
        staging->replaced[slot - SLOT_OUTPUT] = old;
        old.buffer = NULL;
    }
    staging->holds[slot] = fresh;
    job->operands[slot].data = (char *)copy + job->operands[slot].lead;
    job->operands[slot].is_resident = false;
    shared_memory_release(&client->memory, &old);
    return AKD_OK;
}

static akd_status place(struct staging *staging, akd_client *client, enum slot slot,
                        struct place *place, struct failure *failure) {
    struct job *job = &staging->job;
    /* The last daemon may have fetched it as it stopped. */
    if (job->operands[slot].was_written &&
        !residence_is_unfetched(shared_memory_residence(staging->holds[slot])))
        job->operands[slot].was_written = false;
    if (staging->quarantined_slots >> slot & 1 ||
        !shared_memory_is_reachable(&client->memory, staging->holds[slot]))
        TRY(move(staging, client, slot, failure));
    staging->quarantined_slots &= ~(1U << slot);
    return shared_memory_place(&client->memory, staging->holds[slot], job->operands[slot].data,
                               place, failure);
}

akd_status staging_find_places(struct staging *staging, akd_client *client,
                               struct place places[PLACE_COUNT], struct failure *failure) {
    struct session *session = &client->session;
    TRY(session_open(session, true, failure));
    staging->generation = session->generation;
    memset(places, 0, PLACE_COUNT * sizeof *places);
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        if (staging->holds[slot].buffer)
            TRY(place(staging, client, slot, &places[slot], failure));
    TRY(session_open(session, true, failure));
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        if (shared_memory_is_detached(staging->holds[slot]))
            return AKD_PENDING;
    return staging->generation == session->generation ? AKD_OK : AKD_PENDING;
}

static akd_status quarantine_output(struct staging *staging, struct shared_memory *memory,
                                    enum slot slot, uint64_t id, struct failure *failure) {
    struct hold hold = staging->holds[slot];
    if (staging->job.operands[slot].is_resident) {
        if (!residence_is_unfetched(shared_memory_residence(hold)))
            shared_memory_withdraw(memory, hold);
        else if (job_is_in_place_on_device(&staging->job))
            shared_memory_block_until_reply(hold, id);
        return AKD_OK;
    }
    staging->quarantined_slots |= 1U << slot;
    shared_memory_retire(hold);
    return staging->private_outputs[slot] ? AKD_OK : shared_memory_detach(memory, hold, failure);
}

akd_status staging_quarantine(struct staging *staging, akd_client *client, uint64_t id,
                              struct failure *failure) {
    /* A late fetch can write only what the array holds already. */
    if (staging->job.operation == OPERATION_FETCH)
        return AKD_OK;
    for (enum slot slot = SLOT_OUTPUT; slot < SLOT_COUNT; slot++)
        if (staging->holds[slot].buffer)
            TRY(quarantine_output(staging, &client->memory, slot, id, failure));
    return AKD_OK;
}

bool staging_must_repeat(struct staging *staging, akd_client *client) {
    bool must_repeat = false;
    for (enum slot slot = SLOT_OUTPUT; slot < SLOT_COUNT; slot++)
        must_repeat |= shared_memory_is_detached(staging->holds[slot]);
    if (!must_repeat || !job_is_in_place_on_device(&staging->job))
        return must_repeat;
    /* Drop the device's copies, or the repeated job would read its own result as its input. */
    FOR_EACH_OUTPUT (slot, &staging->job)
        if (staging->job.operands[slot].is_resident && staging->holds[slot].buffer)
            shared_memory_withdraw(&client->memory, staging->holds[slot]);
    return true;
}

bool staging_is_needless(const struct staging *staging) {
    const struct residence *residence = shared_memory_residence(staging->holds[SLOT_INPUT]);
    return staging->job.operation == OPERATION_FETCH && residence &&
           !residence_is_unfetched(residence);
}

void staging_note_writes(struct staging *staging) {
    if (staging->job.operation == OPERATION_FETCH)
        return;
    for (enum slot slot = SLOT_OUTPUT; slot < SLOT_COUNT; slot++) {
        struct residence *residence = shared_memory_residence(
            staging->private_outputs[slot] ? staging->replaced[slot - SLOT_OUTPUT]
                                           : staging->holds[slot]);
        bool on_device = staging->job.operands[slot].is_resident;
        if (residence && !(on_device && staging->generation <= residence->saved_generation))
            residence_note_write(residence, !on_device);
    }
}

void staging_release(struct staging *staging, akd_client *client) {
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        shared_memory_release(&client->memory, &staging->holds[slot]);
    for (size_t at = 0; at < JOB_MAX_OUTPUTS; at++)
        shared_memory_release(&client->memory, &staging->replaced[at]);
}

void staging_copy_out(struct staging *staging) {
    FOR_EACH_OUTPUT (slot, &staging->job)
        if (staging->private_outputs[slot])
            memcpy(staging->private_outputs[slot], staging->job.operands[slot].data,
                   (size_t)job_written_bytes(&staging->job, slot));
}

void staging_hold_foreign_outputs(struct staging *staging, akd_client *output_owner) {
    staging->output_owner = output_owner;
    session_lock(&output_owner->session);
    FOR_EACH_OUTPUT (slot, &staging->job)
        shared_memory_find(&output_owner->memory, staging->private_outputs[slot],
                           (size_t)staging->job.operands[slot].bytes,
                           &staging->foreign[slot - SLOT_OUTPUT]);
    session_unlock(&output_owner->session);
}

void staging_release_foreign_outputs(struct staging *staging) {
    if (!staging->output_owner)
        return;
    session_lock(&staging->output_owner->session);
    for (size_t at = 0; at < JOB_MAX_OUTPUTS; at++)
        shared_memory_release(&staging->output_owner->memory, &staging->foreign[at]);
    session_unlock(&staging->output_owner->session);
}
