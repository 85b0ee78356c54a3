/* The numbers that programs, libakd and the daemon agree on. Programs include akd.h, which
 * includes this. A value never changes once it is released. */
#ifndef AKD_CODES_H
#define AKD_CODES_H

/* X(name, value, meaning) */
#define AKD_STATUS_LIST(X)                                                                 \
    X(OK, 0, "success")                                                                    \
    X(PENDING, 1, "the job has not finished")                                              \
    X(BAD_ARGUMENT, 2, "an argument is out of range, missing or misplaced")                \
    X(BAD_TYPE, 3, "the operation does not take this element type")                        \
    X(OVERFLOW, 4, "the exact result does not fit its type")                               \
    X(NO_MEMORY, 5, "memory ran out, on the host or on the device")                        \
    X(LIMIT, 6, "a stated limit was passed")                                               \
    X(NO_DEVICE, 7, "the device is missing or cannot run this job")                        \
    X(DEVICE_FAILED, 8, "the device or its driver failed")                                 \
    X(NO_DAEMON, 9, "the daemon cannot be reached, or went away")                          \
    X(PERMISSION, 10, "permission denied")                                                 \
    X(PROTOCOL, 11, "a message was malformed")                                             \
    X(CANCELLED, 12, "the job was cancelled")                                              \
    X(TIMED_OUT, 13, "the job ran past its timeout")                                       \
    X(INPUT_LOST, 14, "a job that overwrites its input was cut short")                     \
    X(WRONG_RESULT, 15, "the self-test found a wrong result")                              \
    X(SYSTEM, 16, "a system call failed")                                                  \
    X(NOT_FOUND, 17, "there is no such array or job")                                      \
    X(DATA_LOST, 18, "a resident array went with its device's worker")                     \
    X(BAD_KERNEL, 19, "a user's code does not compile for the device, or does not fit it") \
    X(KERNEL_FAILED, 20, "a user's code crashed, or broke a rule of the dialect")

typedef enum akd_status {
#define AKD_STATUS_ENUMERATOR(name, value, meaning) AKD_##name = (value),
    AKD_STATUS_LIST(AKD_STATUS_ENUMERATOR)
#undef AKD_STATUS_ENUMERATOR
} akd_status;

/* Element types, in the machine's byte order. */
typedef enum akd_type {
    AKD_DEFAULT_TYPE = 0, /* for a result: the type that the operation picks */
    AKD_BOOL = 1,         /* one byte; any but 0 is true */
    AKD_U8 = 2,
    AKD_I8 = 3,
    AKD_U16 = 4,
    AKD_I16 = 5,
    AKD_U32 = 6,
    AKD_I32 = 7,
    AKD_U64 = 8,
    AKD_I64 = 9,
    AKD_F16 = 10,
    AKD_BF16 = 11,
    AKD_F32 = 12,
    AKD_F64 = 13,
    AKD_TIME = 14 /* a date or duration: an int64_t, whose lowest value (NaT) acts as NaN */
} akd_type;

typedef enum akd_reduction {
    AKD_SUM = 0,
    AKD_PROD = 1,
    AKD_MIN = 2,
    AKD_MAX = 3,
    AKD_MEAN = 4,
    AKD_ARGMIN = 5,
    AKD_ARGMAX = 6,
    AKD_ANY = 7,
    AKD_ALL = 8,
    AKD_COUNT_NONZERO = 9
} akd_reduction;

/* What a quantile that falls between two elements is. */
typedef enum akd_quantile_method {
    AKD_LINEAR = 0,
    AKD_LOWER = 1,
    AKD_HIGHER = 2,
    AKD_NEAREST = 3, /* half way, the one whose rank from 0 is even */
    AKD_MIDPOINT = 4,
    AKD_AVERAGE = 5 /* the same point, rounded as (a + b) / 2 is: for 0.5, NumPy's median */
} akd_quantile_method;

/* What rank equal elements get, as in SciPy's rankdata. */
typedef enum akd_rank_method {
    AKD_RANK_AVERAGE = 0,
    AKD_RANK_MIN = 1,
    AKD_RANK_MAX = 2,
    AKD_RANK_DENSE = 3,  /* as AKD_RANK_MIN, with no gaps between the ranks */
    AKD_RANK_ORDINAL = 4 /* each its own, in the input's order */
} akd_rank_method;

#endif
