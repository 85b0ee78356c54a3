/* One call of an operation: its checks, and the choice between this thread and the daemon. */
#ifndef AKD_CALL_H
#define AKD_CALL_H

#include "client.h"
#include "structs.h"

/* How often a call's `interrupt` is asked. */
#define INTERRUPT_PERIOD_NS (50 * NS_PER_MS)

/* The start of any operation's arguments. */
struct __attribute__((may_alias)) job_fields {
    AKD_JOB_FIELDS;
};

struct call {
    const struct job_fields *fields;
    struct job job;
    bool scattered;       /* the input must be gathered from fields->input first */
    uint32_t host_inputs; /* a bit for each input that is the host's, even on a stream */
    char device[DEVICE_NAME_SIZE];
    const char *reason;       /* why libakd chose that device, or NULL */
    bool wants_timing;        /* on `local`, to weigh against a GPU */
    bool is_mostly_masked;    /* so that on `local` one thread is quickest, despite its size */
    void *allocation;         /* from malloc, or NULL. It is freed once the job is sent */
    struct job_extras extras; /* room for the job's; not zeroed */
};

/* Turns an operation's public arguments into a call. */
typedef akd_status call_builder(const void *args, struct call *call, struct failure *failure);

/* Builds a call, and then does as call_run. call_submit refuses a NULL `job`. */
akd_status call_operation(akd_client *client, call_builder *build, struct struct_type type,
                          const void *args, akd_job **job);
akd_status call_submit(akd_client *client, call_builder *build, struct struct_type type,
                       const void *args, akd_job **job);

/* Defines akd_NAME and akd_submit_NAME, on build_NAME. */
#define PUBLIC_OPERATION(name) PUBLIC_OPERATION_OF(name, akd_##name##_args)
#define PUBLIC_OPERATION_OF(name, args_type)                                                 \
    akd_status akd_##name(akd_client *client, const args_type *args) {                       \
        return call_operation(client, build_##name, STRUCT_TYPE(args_type), args, NULL);     \
    }                                                                                        \
    akd_status akd_submit_##name(akd_client *client, const args_type *args, akd_job **job) { \
        return call_submit(client, build_##name, STRUCT_TYPE(args_type), args, job);         \
    }

static inline uint32_t flag_if(bool condition, uint32_t flag) {
    return condition ? flag : 0;
}

/* Fills in the call from the fields. The operation then adds its own arguments to the job. */
akd_status call_begin(struct call *call, const void *args, enum operation operation,
                      struct failure *failure);
/* Makes the rows groups, unless `labels` is NULL. */
void call_by_groups(struct call *call, const void *labels);
/* Runs the job to its end, or submits it if `submitted` is not NULL. */
akd_status call_run(akd_client *client, struct call *call, akd_job **submitted,
                    struct failure *failure);

/* For a call on `auto` that went to the daemon: whether `local` can run it too, and whether that
 * status calls for it. */
bool call_may_fall_back(const struct call *call);
bool call_should_fall_back(const akd_client *client, akd_status status);

/* Runs an empty job, to learn whether the device can be used at all. */
akd_status call_try_device(akd_client *client, const char *device, struct failure *failure);

/* Takes a NULL reason, or destination. */
void profile_export(const struct profile *profile, const struct job *job, const char *device,
                    const char *reason, akd_profile *destination);

/* The reduction's own arguments, which an accumulator shares. */
void reduce_args_to_job(const akd_reduce_args *args, struct job *job);

#endif
