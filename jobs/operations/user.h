/* Users' own code: a kernel, or a reduction, scan or sort with the user's function.
 *
 * All four have a list of arguments. For the last three it is the input, the output, and for a
 * reduction or scan that has one, `initial`. The job's input is the bytes of the first array that
 * is read. Its `code` is a `struct user_heading` and then the source, which only a disposable
 * worker ever looks at. */
#ifndef AKD_OPERATIONS_USER_H
#define AKD_OPERATIONS_USER_H

#include "operations.h"

#define USER_EXCLUSIVE JOB_OWN_FLAG

enum {
    USER_MAX_SOURCE_BYTES = 256 << 10,
    USER_MAX_ARGUMENTS = 16,
    USER_MAX_READ = JOB_MAX_INPUTS,
    USER_MAX_WRITTEN = 3,
    /* With the arrays' addresses, this fills the 1 KB of parameters that OpenCL promises. */
    USER_MAX_VALUE_BYTES = 768,
    /* A block is a whole number of the widest warps. */
    USER_THREAD_UNIT = 64,
    USER_MAX_THREADS = 1024,
    USER_NAME_SIZE = 64,
    USER_FILE_SIZE = 512
};

/* An array that is updated is an input and an output at one address, and so is committed. */
enum user_access {
    USER_VALUE = 0,
    USER_READ = 1,
    USER_WRITE = 2,
    USER_UPDATE = USER_READ | USER_WRITE
};

enum {
    USER_INPUT,
    USER_OUTPUT,
    USER_INITIAL
};

/* The job's numbers. */
struct __attribute__((may_alias)) user_numbers {
    int64_t source_bytes;
    int64_t range[3], block[3];
    int64_t argument_count;
    struct user_argument {
        int64_t access, bytes;
        int64_t element_bytes; /* for the compiler to check; a kernel's may be 0, for no check */
    } arguments[USER_MAX_ARGUMENTS];
};

enum {
    USER_NUMBER_COUNT = sizeof(struct user_numbers) / sizeof(int64_t)
};

struct user_heading {
    char name[USER_NAME_SIZE];
    char conversion[USER_NAME_SIZE];   /* empty for none */
    char file[USER_FILE_SIZE];         /* what messages call the source */
    char values[USER_MAX_VALUE_BYTES]; /* with no gaps */
};

/* Where an argument lies. Each is -1 unless its access has that part. */
struct user_placement {
    int input_slot, output_slot, value_offset;
};

static inline const struct user_numbers *user_numbers(const struct job *job) {
    return (const struct user_numbers *)job->extras->numbers;
}

akd_status user_place_arguments(const struct user_numbers *numbers,
                                struct user_placement placements[USER_MAX_ARGUMENTS],
                                struct failure *failure);

/* The names go into source text, so they may hold nothing that would be read as more. */
akd_status user_check_heading(const struct user_heading *heading, struct failure *failure);

extern const struct operation_entry user_kernel_operation, user_reduce_operation,
    user_scan_operation, user_sort_operation;

#endif
