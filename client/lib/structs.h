/* The public structs that begin with their `size`, and so can grow at the end.
 *
 * A program may have been built on an older header, whose struct is shorter, or on a newer one.
 * The library reads a field that the caller lacks as zero, and touches nothing past `size`.
 *
 * A new field must start at or after the struct's last released sizeof, and never in its padding,
 * which a program may have left uninitialised. tests/abi checks that. */
#ifndef AKD_STRUCTS_H
#define AKD_STRUCTS_H

#include "akd.h"
#include "failure.h"

/* Defines a struct's size in its first release, which ended with the field `last`. */
#define FIRST_RELEASE(type, last)                                                   \
    enum {                                                                          \
        FIRST_SIZE_##type =                                                         \
            (offsetof(type, last) + sizeof((type *)0)->last + _Alignof(type) - 1) / \
            _Alignof(type) * _Alignof(type)                                         \
    };                                                                              \
    _Static_assert(sizeof(type) <= sizeof(struct struct_room), "a struct_room holds " #type)

/* Holds the full-size copy of a caller's shorter struct. */
struct struct_room {
    _Alignas(max_align_t) char bytes[2048];
};

FIRST_RELEASE(akd_options, weight);
FIRST_RELEASE(akd_stream_options, allocator_context);
FIRST_RELEASE(akd_named_array, label);
FIRST_RELEASE(akd_put_args, if_absent);
FIRST_RELEASE(akd_profile, kernels);
FIRST_RELEASE(akd_sort_args, output);
FIRST_RELEASE(akd_argsort_args, indices);
FIRST_RELEASE(akd_sort_by_key_args, sorted_values);
FIRST_RELEASE(akd_topk_args, indices);
FIRST_RELEASE(akd_reduce_args, output);
FIRST_RELEASE(akd_scan_args, output);
FIRST_RELEASE(akd_searchsorted_args, indices);
FIRST_RELEASE(akd_take_args, output);
FIRST_RELEASE(akd_runs_args, count);
FIRST_RELEASE(akd_lexsort_args, indices);
FIRST_RELEASE(akd_merge_args, output);
FIRST_RELEASE(akd_quantile_args, output);
FIRST_RELEASE(akd_take_along_args, output);
FIRST_RELEASE(akd_variance_args, output);
FIRST_RELEASE(akd_histogram_args, counts);
FIRST_RELEASE(akd_rank_args, output);
FIRST_RELEASE(akd_unique_args, count);
FIRST_RELEASE(akd_group_by_args, count);
FIRST_RELEASE(akd_isin_args, output);
FIRST_RELEASE(akd_sample_args, tokens);
FIRST_RELEASE(akd_map_args, output);
FIRST_RELEASE(akd_mapreduce_args, output);
FIRST_RELEASE(akd_matmul_args, output);
FIRST_RELEASE(akd_nearest_args, indices);
FIRST_RELEASE(akd_launch_args, argument_count);
FIRST_RELEASE(akd_fold_args, exclusive);
FIRST_RELEASE(akd_sort_with_args, output);
FIRST_RELEASE(akd_daemon_info, jobs_failed);
FIRST_RELEASE(akd_inspect_args, history);
FIRST_RELEASE(akd_selftest_args, progress_context);

struct struct_type {
    const char *name;
    uint32_t size, first_size;
};

#define STRUCT_TYPE(type) ((struct struct_type){#type, sizeof(type), FIRST_SIZE_##type})

/* Checks the caller's `size`. A struct from a newer header is fine while all that this library does
 * not know of is zero. */
akd_status struct_check(struct struct_type type, const void *given, struct failure *failure);
#define CHECK_STRUCT(type, given, failure) struct_check(STRUCT_TYPE(type), given, failure)

const void *struct_widen(struct struct_type type, const void *given, struct struct_room *room,
                         struct failure *failure);

/* Checks an argument struct, and gives one whose every field can be read: `given` itself, or a copy
 * in `room`. Gives NULL if it fails. */
static inline const void *struct_read(struct struct_type type, const void *given,
                                      struct struct_room *room, struct failure *failure) {
    return given && *(const size_t *)given == type.size ? given
                                                        : struct_widen(type, given, room, failure);
}

/* Points the variable `pointer` at what struct_read gives, and is a status. */
#define READ_STRUCT(type, pointer, room, failure)                         \
    (((pointer) = struct_read(STRUCT_TYPE(type), pointer, room, failure)) \
         ? AKD_OK                                                         \
         : failure_status(failure))

/* Fills as much as it has of a caller's output struct, which has passed struct_check, and leaves
 * its `size`. */
void struct_write(void *destination, const void *whole, size_t whole_size);
#define WRITE_STRUCT(destination, whole) struct_write(destination, whole, sizeof *(whole))

#endif
