/* Sampling: the arguments, as a job. */
#include "operations/sample.h"

#include <sys/random.h>

#include "call.h"

static akd_status build_sample(const void *given, struct call *call, struct failure *failure) {
    const akd_sample_args *args = given;
    TRY(call_begin(call, args, OPERATION_SAMPLE, failure));
    const struct {
        const void *values;
        int64_t count;
    } options[SAMPLE_OPTIONS] = {
#define OPTION(constant, name) [SAMPLE_##constant] = {args->name.values, args->name.count}
        OPTION(TEMPERATURE, temperature),
        OPTION(TOP_P, top_p),
        OPTION(MIN_P, min_p),
        OPTION(TOP_K, top_k),
        OPTION(SEED, seed),
        OPTION(STEP, step)};
    struct sample_settings settings = {
        .bits = {[SAMPLE_TEMPERATURE] = bits_of_f32(1), [SAMPLE_TOP_P] = bits_of_f32(1)}};
    if (!args->seed.values && getentropy(&settings.bits[SAMPLE_SEED], sizeof(u64)) != 0)
        return fail_errno(failure, "cannot get a random seed");
    for (enum sample_option option = 0; option < SAMPLE_OPTIONS; option++) {
        settings.counts[option] = options[option].count;
        if (options[option].count != 0)
            call->job.input[1 + option].data = (void *)options[option].values;
        else if (options[option].values)
            memcpy(&settings.bits[option], options[option].values,
                   option < SAMPLE_TOP_K ? sizeof(float) : sizeof(u64));
    }
    sample_set_settings(&call->job, &call->extras, &settings);
    call->job.output[OUTPUT_INDICES].data = args->tokens;
    return AKD_OK;
}

PUBLIC_OPERATION(sample)
