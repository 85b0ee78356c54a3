#include "routing.h"

#include <glob.h>

#include "call.h"
#include "clock.h"
#include "counts.h"
#include "operations.h"
#include "questions.h"

enum {
    /* A smaller job is over in the time that it takes to reach the daemon and hear back. */
    ROUND_TRIP_BYTES = 256 << 10,
    /* The same for the part that a mask leaves. It is larger, since the mask must be sent too, and
     * scattered rows gain nothing from the daemon's coded copy. */
    MASKED_ROUND_TRIP_BYTES = 512 << 10,
    /* About the speed of a copy to or from shared memory. */
    COPIED_BYTES_PER_NS = 16,
    /* About what it takes to start the daemon. */
    START_NS = 20 * NS_PER_MS,
    /* So that a daemon which starts later is found. */
    ASK_AGAIN_NS = NS_PER_SECOND,
};

/* Whether this process can see a GPU's driver: NVIDIA's, AMD's, WSL's or any for OpenCL. */
static bool sees_a_gpu(void) {
    glob_t found;
    int outcome = glob("/dev/{nvidiactl,kfd,dxg,dri/renderD*}", GLOB_BRACE, NULL, &found);
    globfree(&found);
    return outcome == 0;
}

bool routing_scans_named_array(akd_client *client, const struct call *call) {
    if (!operations[call->job.operation]->shared_scan || client->memory.residence_count == 0)
        return false;
    struct hold hold = {NULL, 0};
    session_lock(&client->session);
    if (!call->scattered)
        shared_memory_find(&client->memory, call->job.input->data, 1, &hold);
    const struct residence *residence = shared_memory_residence(hold);
    bool is_named = residence && residence->is_read_only;
    shared_memory_release(&client->memory, &hold);
    session_unlock(&client->session);
    return is_named;
}

static bool mask_leaves_little(const struct job *job) {
    const int64_t block = 4096;
    const struct shared_scan *scan = operations[job->operation]->shared_scan;
    if (!job_has(job, scan->mask_flag))
        return false;
    const struct operand *mask = &job->input[scan->mask_input];
    const uint8_t *allows = mask->data;
    int64_t spare_rows = mask->bytes * MASKED_ROUND_TRIP_BYTES / job_work(job);
    for (int64_t start = 0; start < mask->bytes && spare_rows >= 0; start += block) {
        uint16_t rows = 0;
        for (int64_t at = start, end = smaller(start + block, mask->bytes); at < end; at++)
            rows = (uint16_t)(rows + (allows[at] != 0));
        spare_rows -= rows;
    }
    return spare_rows >= 0;
}

/* It needs the session's lock. */
static int64_t copying_ns(akd_client *client, const struct job *job) {
    int64_t bytes = 0;
    FOR_EACH_OPERAND (slot, job)
        if (job->operands[slot].data &&
            !shared_memory_find(&client->memory, job->operands[slot].data, 1, NULL))
            bytes += job->operands[slot].bytes;
    return bytes / COPIED_BYTES_PER_NS;
}

/* When the daemon expects a GPU to have done the job: INT64_MAX if none is ready for it yet, and -1
 * if there is no GPU or no daemon. */
static int64_t forecast_ns(akd_client *client, const struct job *job, bool may_start) {
    struct job_message message;
    job_to_message(job, (struct place[PLACE_COUNT]){{0, 0}}, &message);
    Akd__Question question = QUESTION_OF_KIND(FORECAST);
    question.forecast = &message.job;
    struct daemon_answer answer;
    if (ask(client, may_start, question, -1, &answer, &(struct failure){0}) != AKD_OK)
        return -1;
    int64_t ns = answer.content && answer.content->has_gpu_ns ? answer.content->gpu_ns : -1;
    answer_free(&answer);
    return ns;
}

/* Gives why not, or NULL. */
static const char *consider_gpus(akd_client *client, struct call *call) {
    struct routing *routing = &client->routing;
    int64_t now = clock_ns();
    session_lock(&client->session);
    /* The most that a GPU could save. */
    int64_t gain_ns = costs_expect(&routing->costs, &call->job) - copying_ns(client, &call->job);
    routing->missed_gain_ns += gain_ns > 0 ? gain_ns : 0;
    bool is_worth_a_start = routing->missed_gain_ns >= START_NS,
         is_due = now >= routing->next_ask_ns;
    session_unlock(&client->session);
    call->wants_timing = true;
    if (gain_ns <= 0)
        return "copying it for a GPU would take longer";
    int64_t gpu_ns =
        is_due ? forecast_ns(client, &call->job, is_worth_a_start && sees_a_gpu()) : -1;
    if (gpu_ns >= 0)
        return gpu_ns < gain_ns      ? NULL
               : gpu_ns == INT64_MAX ? "no GPU is ready for it"
                                     : "a GPU would take longer";
    session_lock(&client->session);
    routing->next_ask_ns = is_due ? now + ASK_AGAIN_NS : routing->next_ask_ns;
    session_unlock(&client->session);
    return "no GPU is at hand";
}

bool routing_prefers_daemon(akd_client *client, struct call *call) {
    const struct job *job = &call->job;
    bool is_small = job_work(job) < ROUND_TRIP_BYTES;
    bool can_share_scan = !is_small && routing_scans_named_array(client, call);
    call->is_mostly_masked = can_share_scan && mask_leaves_little(job);
    if (is_small || call->is_mostly_masked) {
        call->reason = "reaching the daemon would cost more than it saves";
        return false;
    }
    if (can_share_scan)
        return true;
    call->reason = operation_reason_to_stay(job);
    if (!call->reason)
        call->reason = consider_gpus(client, call);
    return !call->reason;
}

void routing_learn(akd_client *client, const struct job *job, int64_t ns) {
    session_lock(&client->session);
    costs_learn(&client->routing.costs, job, ns);
    session_unlock(&client->session);
}
