/* The inputs that broke other libraries, as they are and stretched. */
#include "reference/number.h"
#include "suite/case.h"

enum {
    /* A longer one is run only as it is. */
    LONGEST_STRETCHED = 512,
    LARGEST_EXPONENT = 32,
};

/* The families' tables, end to end and over and over. */
static const struct pitfall *find_pitfall(int64_t ordinal, int64_t *round) {
    for (;; ++*round) {
        for (int at = 0; at < case_maker_count; at++) {
            const struct case_maker *maker = case_makers[at];
            int count = at > 0 && maker == case_makers[at - 1] ? 0 : maker->pitfall_count;
            if (ordinal < count)
                return &maker->pitfalls[ordinal];
            ordinal -= count;
        }
    }
}

/* Round 0 is the table itself. Later rounds have the lengths 3, 4, 5, 7, 8, 9, 15... */
bool pitfall_case(int64_t ordinal, int64_t max_length, struct test_case *test) {
    int64_t round = 0;
    const struct pitfall *pitfall = find_pitfall(ordinal, &round);
    int64_t exponent = (round + 5) / 3;
    if (exponent > LARGEST_EXPONENT)
        return false;
    *test = (struct test_case){.job = pitfall->job,
                               .pitfall = pitfall,
                               .stretched = round > 0,
                               .misaligned = round % 2,
                               .shared = true};
    struct job *job = &test->job;
    int64_t size = job_elements(job);
    if (round > 0) {
        int64_t power = INT64_C(1) << exponent, length = power - 1 + (round + 5) % 3;
        size = job->input->length > LONGEST_STRETCHED || length <= job->input->length ? INT64_MAX
                                                                                      : power;
        if (job->operation == OPERATION_TOPK && job->topk.k == job->input->length &&
            job->topk.k > 0)
            job->topk.k = length;
        job->input->length = length;
    }
    job->input->outer_stride = job->input->length;
    job->input->stride = 1;
    if (size > max_length)
        job->input->length = -1;
    return true;
}

void fill_any_true_bytes(void *input, int64_t count) {
    const uint8_t bytes[] = {0, 4, 255, 0, 1};
    for (int64_t at = 0; at < count; at++)
        element_store(input, at, AKD_BOOL, bytes[at % 5]);
}

void pitfall_fill(const struct pitfall *pitfall, void *input, int64_t count) {
    if (pitfall->fill) {
        pitfall->fill(input, count);
        return;
    }
    akd_type type = pitfall->job.input->type;
    for (int which = 0; which < pitfall->value_count; which++) {
        uint64_t bits = bits_of_number(pitfall->values[which], type);
        for (int64_t at = which; at < count; at += pitfall->value_count)
            element_store(input, at, type, bits);
    }
}
