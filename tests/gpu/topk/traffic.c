/* Where k is far below a row's length, a top-k moves little more than its input and its outputs. */
#include "jobs.h"

enum {
    ELEMENTS = 1 << 22
};

static const struct {
    struct topk_shape shape;
    enum input_kind kind;
    double more; /* than the usual budget */
} cases[] = {
    {{AKD_F32, 1, ELEMENTS, 1, 16}, INPUT_UNIFORM, 0},
    {{AKD_F32, 1, ELEMENTS, 1, 4096}, INPUT_NORMAL, 0},
    {{AKD_F32, 1, ELEMENTS, 1, 4096}, INPUT_SORTED, 0},
    {{AKD_F32, 1, ELEMENTS, 1, 4096}, INPUT_ALL_EQUAL, 0},
    {{AKD_U64, 1, ELEMENTS, 1, 1024}, INPUT_CROWDED, 0},
    {{AKD_U8, 1, ELEMENTS, 1, 1024}, INPUT_UNIFORM, 0},
    {{AKD_F32, 84, 50257, 1, 50}, INPUT_NORMAL, 0.05}, /* 50 nodes are 6% of a row */
    {{AKD_F32, 256, 16385, 1, 2048}, INPUT_CROWDED, 0},
    {{AKD_F32, 16384, 256, 1, 4}, INPUT_UNIFORM, 0},
    {{AKD_F32, 1, 65536, 64, 16}, INPUT_UNIFORM, 0},
};

TEST_EACH(a_topk_reads_its_input_about_once, COUNT_OF(cases)) {
    struct job job = topk_job(cases[_i].shape, JOB_DESCENDING);
    int64_t size = type_size(job.input->type);
    double outputs = (double)(job.topk.k * (size + type_size(job.output[OUTPUT_INDICES].type))) /
                     (double)(job.input->length * size);
    struct gpu_backend *sim = open_repeatable("sim");
    ck_assert_double_le(rig_traffic(sim, job, cases[_i].kind), 1.1 + cases[_i].more + outputs);
    rig_close(sim);
}
