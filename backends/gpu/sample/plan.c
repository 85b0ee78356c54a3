/* Sampling: one launch, with a block for each row. */
#include "device/sample/arguments.h"
#include "gpu/planner.h"
#include "operations/sample.h"

enum {
    MOST_THREADS = 1024,
    /* Enough for a vocabulary of 2^18 in 16 bits. */
    MOST_NOTES = 1 << 15,
    /* A shorter row gives the largest block less than four vectors for each thread. */
    LONG_ROW_BYTES = 64 << 10
};

void gpu_plan_sample(struct gpu_plan *plan, const struct gpu_job *job) {
    const struct operand *logits = job->job.input;
    struct element_format format = type_format(logits->type);
    if (format.bits == 64 && !gpu_traits(plan)->has_f64)
        gpu_refuse(plan, STATUS_NOT_OFFERED, "f64 logits need f64, which this device lacks");
    bool is_long = logits->length * logits->item_bytes >= LONG_ROW_BYTES &&
                   gpu_traits(plan)->max_threads >= MOST_THREADS;
    /* Each note has two bytes, and they may take half of the shared memory. */
    int notes = is_long ? MOST_NOTES : LONG_ROW_BYTES / 16;
    while (4 * notes > gpu_traits(plan)->shared_bytes)
        notes /= 2;
    struct gpu_program program = {.file = "device/sample/sample.c",
                                  .threads = is_long ? MOST_THREADS : GPU_LEAST_THREADS,
                                  .defines = {{"LOGIT_BITS", format.bits},
                                              {"LOGIT_FRACTION_BITS", format.fraction_bits},
                                              {"NOTED_VECTORS", notes}}};
    struct logit_layout layout = {logits->length, logits->inner, logits->outer_stride,
                                  logits->stride, logits->inner_stride};
    /* Options that are plain numbers have been checked, and any seed or step is right. */
    struct sample_settings settings = sample_settings_of(&job->job);
    struct gpu_pointer fault = {0};
    for (enum sample_option option = 0; option < SAMPLE_SEED; option++)
        fault = settings.counts[option] ? gpu_fault_word(plan, sample_fail) : fault;
    const struct gpu_pointer *lists = job->input + 1;
    gpu_launch(plan, &program, "sample_rows", job_rows(&job->job),
               GPU_VALUE(struct logit_layout, layout), GPU_BUFFER(job->input[0]),
               GPU_VALUE(struct sample_settings, settings), GPU_BUFFER(lists[SAMPLE_TEMPERATURE]),
               GPU_BUFFER(lists[SAMPLE_TOP_P]), GPU_BUFFER(lists[SAMPLE_MIN_P]),
               GPU_BUFFER(lists[SAMPLE_TOP_K]), GPU_BUFFER(lists[SAMPLE_SEED]),
               GPU_BUFFER(lists[SAMPLE_STEP]), GPU_BUFFER(job->output[OUTPUT_INDICES]),
               GPU_BUFFER(fault));
}
