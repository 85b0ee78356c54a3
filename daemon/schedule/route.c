#include "schedule/route.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counts.h"
#include "operations.h"
#include "pieces/pieces.h"
#include "schedule/piecewise.h"
#include "workers/gpu_process.h"

/* A smaller job has too few pieces of that size to share out. */
#define SPLIT_WORTHY_BYTES (INT64_C(16) << 20)

/* Names the variable that may have hidden a card. */
static akd_status blame_variable(const struct card_listing *listing, struct failure *failure) {
    const struct card_view *view = listing->view;
    if (listing->count >= view->cards->own.listings[listing - view->listings].count)
        return AKD_NO_DEVICE;
    FOR_EACH_VARIABLE(each, &view->environment.variables) {
        if (variable_picks_cards(each))
            failure_set(failure, AKD_NO_DEVICE, "%s (this process has %s)", failure->message, each);
    }
    return AKD_NO_DEVICE;
}

static akd_status find_in_listing(struct card_listing *listing, const char *wanted, long index,
                                  struct device **device, struct failure *failure) {
    if (!listing_search(listing))
        return AKD_PENDING;
    bool is_usable = index < listing->count && !listing->cards[index]->device->info.problem[0];
    if (!is_usable && listing_refresh(listing, DISCOVERY_FOR_USER))
        return AKD_PENDING;
    if (listing->count == 0)
        failure_set(failure, AKD_NO_DEVICE, "there is no %s: %s", wanted,
                    listing->discovery.problem.message);
    else if (index >= listing->count)
        failure_set(failure, AKD_NO_DEVICE, "there is no %s: the last is %s:%d", wanted,
                    listing->discovery.driver, listing->count - 1);
    if (index >= listing->count)
        return blame_variable(listing, failure);
    *device = listing->cards[index]->device;
    if ((*device)->info.problem[0])
        return fail(failure, AKD_NO_DEVICE, "%s is unusable: %s", wanted, (*device)->info.problem);
    return AKD_OK;
}

/* "cuda:1", or "cuda" for "cuda:0". */
static akd_status find_gpu(struct card_view *view, const char *wanted, struct device **device,
                           struct failure *failure) {
    size_t length = strcspn(wanted, ":");
    const char *digits = wanted[length] ? wanted + length + 1 : "0";
    bool numbered = *digits && digits[strspn(digits, "0123456789")] == '\0';
    for (int at = 0; numbered && at < view->cards->driver_count; at++) {
        struct card_listing *listing = &view->listings[at];
        const char *name = listing->discovery.driver;
        if (strlen(name) == length && strncmp(name, wanted, length) == 0)
            return find_in_listing(listing, wanted, strtol(digits, NULL, 10), device, failure);
    }
    return fail(failure, AKD_NO_DEVICE,
                "\"%s\" is not a device: name auto, local, cpu, cuda:N, hip:N, opencl:N or sim",
                wanted);
}

static bool is_real_and_usable(const struct device *device) {
    return !device->info.emulated && !device->info.problem[0];
}

/* Whether a more preferred driver offers the same card, or knows that it must be left alone, or has
 * been told to hide it. */
static bool is_left_to_another_driver(const struct card_view *view, const struct card *card) {
    const char *bus_address = card->device->info.bus_address;
    for (int at = 0; at < view->cards->count && bus_address[0]; at++) {
        const struct card *other = view->cards->all[at];
        const struct device *device = other->device;
        if (other->driver < card->driver && strcmp(device->info.bus_address, bus_address) == 0 &&
            (is_real_and_usable(device) || device->info.is_exclusive ||
             view_number_of(view, other) < 0))
            return true;
    }
    return false;
}

/* When a job would be done there. An idle GPU that has yet to time such a job gets the chance. */
static int64_t expected_end_ns(const struct device *device, const struct job *job, bool is_cpu) {
    if (!is_cpu && !costs_are_known(&device->costs, job) && device->jobs_active == 0)
        return 0;
    return device->backlog_ns + costs_expect(&device->costs, job);
}

struct choice {
    struct device *device;
    int64_t end_ns;
};

/* Leaves the best two. */
static void consider(struct choice best[2], struct choice choice) {
    bool wins = !best[0].device || choice.end_ns < best[0].end_ns;
    if (wins || !best[1].device || choice.end_ns < best[1].end_ns)
        best[1] = wins ? best[0] : choice;
    if (wins)
        best[0] = choice;
}

static void explain(const struct card_view *view, struct task *task, const struct choice best[2]) {
    char second[DEVICE_NAME_SIZE] = "";
    if (best[1].device)
        view_name_device(view, best[1].device, second);
    if (!best[1].device)
        snprintf(task->reason, sizeof task->reason, "no GPU is ready for it");
    else if (best[0].end_ns == 0)
        snprintf(task->reason, sizeof task->reason, "to time such a job there");
    else
        snprintf(task->reason, sizeof task->reason,
                 "expected to end in %.3g ms, and on %s in %.3g ms", (double)best[0].end_ns / 1e6,
                 second, (double)best[1].end_ns / 1e6);
}

/* Those that `auto` may use once they are ready; none until all drivers have been asked. To open
 * an exclusive card would shut the client's own code out of it. */
static int list_cards(struct card_view *view, struct device *cards[MAX_DEVICES]) {
    view_refresh_all(view, DISCOVERY_FOR_AUTO);
    int known_drivers = view_search_all(view) ? view->cards->driver_count : 0, count = 0;
    for (int at = 0; at < known_drivers; at++) {
        const struct card_listing *listing = &view->listings[at];
        for (int index = 0; index < listing->count; index++) {
            const struct card *card = listing->cards[index];
            if (is_real_and_usable(card->device) && !card->device->info.is_exclusive &&
                !is_left_to_another_driver(view, card))
                cards[count++] = card->device;
        }
    }
    return count;
}

/* A job that is split is timed as if that were one more device, so it is split only if it gains. */
static bool open_splitter(struct scheduler *scheduler, struct device *const *cards, int count) {
    uint64_t least = UINT64_MAX;
    for (int at = 0; at < count; at++)
        least = cards[at]->memory_limit < least ? cards[at]->memory_limit : least;
    struct device **splitter = &scheduler->splitters[count];
    if (!*splitter && (*splitter = piecewise_open(scheduler, "split", 1 + count, least)))
        (*splitter)->is_splitter = true;
    return *splitter;
}

static bool fits(struct scheduler *scheduler, const struct job *job, struct device *card) {
    int64_t bytes = job_traffic(job) + admission_plan_bytes(&scheduler->admission, card, job);
    return (uint64_t)bytes <= card->memory_limit;
}

/* Whether it is the next of its model to need a worker: all those that have one are busy. */
static bool is_next_to_warm_up(struct device *const *cards, int count, int index) {
    for (int at = 0; at < count; at++) {
        enum gpu_readiness readiness = gpu_process_readiness(cards[at]);
        bool comes_first = readiness == GPU_WARMING || (readiness == GPU_COLD && at < index) ||
                           (readiness == GPU_READY && cards[at]->jobs_active == 0);
        if (comes_first && strcmp(cards[at]->info.name, cards[index]->info.name) == 0)
            return false;
    }
    return true;
}

/* Gives false if there is no card that `auto` could ever use. */
static bool consider_gpus(struct scheduler *scheduler, const struct task *task,
                          struct choice best[2]) {
    const struct job *job = &task->job;
    struct device *cards[MAX_DEVICES];
    struct card_view *view = scheduler_view_of(scheduler, task->client);
    int count = list_cards(view, cards);
    bool any_is_ready = false;
    for (int at = 0; at < count; at++) {
        bool is_ready = gpu_process_readiness(cards[at]) == GPU_READY;
        any_is_ready |= is_ready;
        if (is_ready && fits(scheduler, job, cards[at]))
            consider(best, (struct choice){cards[at], expected_end_ns(cards[at], job, false)});
    }
    bool may_split = !task->is_piece && !task->shortages &&
                     job_traffic(job) >= SPLIT_WORTHY_BYTES && pieces_can_cut(job);
    if (any_is_ready && may_split && open_splitter(scheduler, cards, count))
        consider(best, (struct choice){scheduler->splitters[count],
                                       expected_end_ns(scheduler->splitters[count], job, false)});

    /* A context is made only on a card that could have done this job sooner. */
    int64_t end_ns = smaller(best[0].end_ns, expected_end_ns(scheduler->own, job, true));
    for (int at = 0; at < count; at++)
        if (gpu_process_readiness(cards[at]) == GPU_COLD && is_next_to_warm_up(cards, count, at) &&
            (fits(scheduler, job, cards[at]) ? expected_end_ns(cards[at], job, false) < end_ns
                                             : may_split))
            gpu_process_warm_up(cards[at]);
    return count > 0 || !view_search_all(view);
}

/* While the GPUs are being found and tested, jobs run on the CPU. */
static struct device *choose(struct scheduler *scheduler, struct task *task) {
    const struct job *job = &task->job;
    const char *reason =
        task->is_piece && operation_may_move(job->operation) ? NULL : operation_reason_to_stay(job);
    if (reason) {
        if (job->profiled)
            snprintf(task->reason, sizeof task->reason, "%s", reason);
        return scheduler->own;
    }
    struct choice best[2] = {{scheduler->own, expected_end_ns(scheduler->own, job, true)}};
    consider_gpus(scheduler, task, best);
    explain(scheduler_view_of(scheduler, task->client), task, best);
    return best[0].device;
}

bool route_forecast(struct scheduler *scheduler, const struct task *task, int64_t *gpu_ns) {
    struct choice best[2] = {{NULL, INT64_MAX}};
    bool has_cards = consider_gpus(scheduler, task, best);
    *gpu_ns = best[0].end_ns;
    return has_cards;
}

akd_status route_by_name(struct scheduler *scheduler, const struct client *client, const char *name,
                         struct device **device, struct failure *failure) {
    *device = scheduler->own;
    if (strcmp(name, scheduler->own->id) == 0)
        return AKD_OK;
    /* The daemon's own tasks name a card by its id, which it has though only a client sees it. */
    for (int at = 0; !client && at < scheduler->cards.count; at++) {
        *device = scheduler->cards.all[at]->device;
        if (strcmp(name, (*device)->id) == 0)
            return AKD_OK;
    }
    return find_gpu(scheduler_view_of(scheduler, client), name, device, failure);
}

akd_status route(struct scheduler *scheduler, struct task *task, struct device **device,
                 struct failure *failure) {
    if (task_is_auto(task))
        *device = choose(scheduler, task);
    else
        TRY(route_by_name(scheduler, task->client, task->wanted, device, failure));
    bool needs_gpu = job_has_resident_operand(&task->job) || task->job.operation == OPERATION_FETCH;
    if (needs_gpu && scheduler->liveness_pipe >= 0 &&
        (task_is_auto(task) || *device == scheduler->own))
        return fail(failure, AKD_BAD_ARGUMENT, "a job on resident arrays must name their GPU");
    return AKD_OK;
}
