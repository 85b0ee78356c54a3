#include "operations/user.h"

#include <inttypes.h>
#include <string.h>

#include "counts.h"

_Static_assert((int)USER_NUMBER_COUNT <= (int)JOB_MAX_NUMBERS, "a job has room for the numbers");

#define MAX_ARRAY_BYTES (JOB_MAX_ELEMENTS * 8)

akd_status user_place_arguments(const struct user_numbers *numbers,
                                struct user_placement placements[USER_MAX_ARGUMENTS],
                                struct failure *failure) {
    int read = 0, written = 0;
    int64_t value_bytes = 0;
    for (int at = 0; at < numbers->argument_count; at++) {
        struct user_argument argument = numbers->arguments[at];
        if (argument.access < USER_VALUE || argument.access > USER_UPDATE ||
            argument.bytes < (argument.access == USER_VALUE) || argument.bytes > MAX_ARRAY_BYTES ||
            argument.element_bytes < 0)
            return fail(failure, AKD_BAD_ARGUMENT, "argument %d has a wrong kind or size", at + 1);
        struct user_placement *placement = &placements[at];
        *placement = (struct user_placement){-1, -1, -1};
        if (argument.access & USER_READ)
            placement->input_slot = SLOT_INPUT + read++;
        if (argument.access & USER_WRITE)
            placement->output_slot = SLOT_OUTPUT + written++;
        if (argument.access == USER_VALUE) {
            placement->value_offset = (int)value_bytes;
            value_bytes += argument.bytes;
        }
    }
    if (read > USER_MAX_READ || written > USER_MAX_WRITTEN)
        return fail(failure, AKD_LIMIT,
                    "the kernel reads %d arrays and writes %d, and the limits are %d and %d: "
                    "declare what it only reads as const, or join arrays into one of structs",
                    read, written, USER_MAX_READ, USER_MAX_WRITTEN);
    if (value_bytes > USER_MAX_VALUE_BYTES)
        return fail(failure, AKD_LIMIT, "the values have %" PRId64 " bytes, and the limit is %d",
                    value_bytes, USER_MAX_VALUE_BYTES);
    return AKD_OK;
}

static bool is_identifier(const char name[USER_NAME_SIZE]) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return memchr(name, '\0', USER_NAME_SIZE) && name[strspn(name, allowed)] == '\0';
}

akd_status user_check_heading(const struct user_heading *heading, struct failure *failure) {
    if (!heading->name[0] || !is_identifier(heading->name) || !is_identifier(heading->conversion))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "a function's name must be from 1 to %d letters, digits and underscores",
                    USER_NAME_SIZE - 1);
    const unsigned char *file = (const unsigned char *)heading->file;
    int length = 0;
    while (length < USER_FILE_SIZE - 1 && file[length] >= ' ' && !strchr("\"\\?", file[length]))
        length++;
    if (file[length])
        return fail(failure, AKD_BAD_ARGUMENT,
                    "a file's name may have %d bytes, and no quote, backslash, question mark or "
                    "control character",
                    USER_FILE_SIZE - 1);
    return AKD_OK;
}

static akd_status check_grid(const struct user_numbers *numbers, struct failure *failure) {
    const int64_t *range = numbers->range, *block = numbers->block;
    int64_t threads = 1, blocks = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= block[axis] > 0 && block[axis] <= USER_MAX_THREADS ? block[axis] : 0;
    if (threads == 0 || threads % USER_THREAD_UNIT || threads > USER_MAX_THREADS)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the block is %" PRId64 " x %" PRId64 " x %" PRId64
                    ", but its threads must be a multiple of %d, up to %d",
                    block[0], block[1], block[2], USER_THREAD_UNIT, USER_MAX_THREADS);
    for (int axis = 0; axis < 3; axis++) {
        bool is_negative = range[axis] < 0;
        if (is_negative || range[axis] > JOB_MAX_ELEMENTS ||
            __builtin_mul_overflow(blocks, (range[axis] + block[axis] - 1) / block[axis],
                                   &blocks) ||
            blocks > UINT32_MAX)
            return fail(failure, is_negative ? AKD_BAD_ARGUMENT : AKD_LIMIT,
                        "the range is %" PRId64 " x %" PRId64 " x %" PRId64
                        ", but must cover from 0 to 2^32 - 1 blocks",
                        range[0], range[1], range[2]);
    }
    return AKD_OK;
}

static akd_status measure_kernel(struct job *job, struct failure *failure) {
    if (!job->extras || job->extras->count != USER_NUMBER_COUNT ||
        (uint64_t)user_numbers(job)->argument_count > USER_MAX_ARGUMENTS)
        return fail(failure, AKD_BAD_ARGUMENT, "a user's job needs its %d numbers",
                    USER_NUMBER_COUNT);
    const struct user_numbers *numbers = user_numbers(job);
    if ((uint64_t)numbers->source_bytes > USER_MAX_SOURCE_BYTES)
        return fail(failure, AKD_LIMIT, "the source has %" PRId64 " bytes, and the limit is %d",
                    numbers->source_bytes, USER_MAX_SOURCE_BYTES);
    if (job_has_resident_operand(job) || job->input->lead)
        return fail(failure, AKD_BAD_ARGUMENT, "a user's job takes plain arrays on the host");
    TRY(check_grid(numbers, failure));
    struct user_placement placements[USER_MAX_ARGUMENTS];
    TRY(user_place_arguments(numbers, placements, failure));
    for (int at = 0; at < numbers->argument_count; at++) {
        int64_t bytes = numbers->arguments[at].bytes;
        if (placements[at].input_slot == SLOT_INPUT && bytes != job->input->bytes)
            return fail(failure, AKD_BAD_ARGUMENT, "the input must be argument %d", at + 1);
        if (placements[at].input_slot > SLOT_INPUT)
            operand_describe_vector(&job->operands[placements[at].input_slot], AKD_U8, bytes);
        if (placements[at].output_slot >= 0)
            operand_describe_vector(&job->operands[placements[at].output_slot], AKD_U8, bytes);
    }
    operand_describe_vector(&job->code, AKD_U8,
                            (int64_t)sizeof(struct user_heading) + numbers->source_bytes);
    return AKD_OK;
}

static akd_status measure_algorithm(struct job *job, struct failure *failure) {
    TRY(measure_kernel(job, failure));
    const struct user_argument *arguments = user_numbers(job)->arguments;
    struct user_argument input = arguments[USER_INPUT], output = arguments[USER_OUTPUT];
    bool has_initial = job_has(job, JOB_INITIAL), reduces = job->operation == OPERATION_USER_REDUCE;
    if (user_numbers(job)->argument_count != USER_INITIAL + has_initial ||
        input.access != USER_READ || output.access != USER_WRITE ||
        (has_initial && (arguments[USER_INITIAL].access != USER_VALUE ||
                         arguments[USER_INITIAL].bytes != output.element_bytes)))
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the arguments must be an input, an output and `initial`");
    int64_t wider = larger(input.element_bytes, output.element_bytes);
    if (input.element_bytes == 0 || output.element_bytes == 0 || wider > USER_MAX_VALUE_BYTES)
        return fail(failure, AKD_LIMIT,
                    "an element has %" PRId64 " bytes, but must have from 1 to %d", wider,
                    USER_MAX_VALUE_BYTES);
    int64_t count = input.bytes / input.element_bytes, results = reduces ? 1 : count;
    if (output.bytes != results * output.element_bytes)
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the output has %" PRId64 " elements, but must have %" PRId64,
                    output.bytes / output.element_bytes, results);
    if (!has_initial && (job_has(job, USER_EXCLUSIVE) || (reduces && count == 0)))
        return fail(failure, AKD_BAD_ARGUMENT, "%s needs `initial`",
                    reduces ? "a reduction of nothing" : "an exclusive scan");
    return AKD_OK;
}

/* Code may do any amount of work on a few bytes, so its job never counts as a small one. */
static int64_t user_work(const struct job *job) {
    return job_traffic(job) + (INT64_C(1) << 20);
}

#define USER_OPERATION(own_name, own_flags, own_measure)                                          \
    {                                                                                             \
        .name = (own_name),                                                                       \
        .inputs = OPERANDS("read array 1", "read array 2", "read array 3", "read array 4",        \
                           "read array 5", "read array 6", "read array 7", "read array 8"),       \
        .outputs = OPERANDS("written array 1", "written array 2", "written array 3"),             \
        .flags = (own_flags), .is_inexact = true, .is_users_code = true, .work_bytes = user_work, \
        .measure = (own_measure)                                                                  \
    }

const struct operation_entry user_kernel_operation = USER_OPERATION("launch", 0, measure_kernel);
const struct operation_entry user_reduce_operation =
    USER_OPERATION("reduce_with", JOB_INITIAL, measure_algorithm);
const struct operation_entry user_scan_operation =
    USER_OPERATION("scan_with", JOB_INITIAL | USER_EXCLUSIVE, measure_algorithm);
const struct operation_entry user_sort_operation =
    USER_OPERATION("sort_with", 0, measure_algorithm);
