/* A reduction reads its input once. */
#include "rig.h"

enum {
    ELEMENTS = 1 << 22
};

static const struct {
    akd_reduction reduction;
    akd_type type;
    int64_t length, inner;
    double budget; /* with the results, and the pieces that are merged */
} cases[] = {
    {AKD_SUM, AKD_F32, ELEMENTS, 1, 1.001},    {AKD_SUM, AKD_U8, ELEMENTS, 1, 1.001},
    {AKD_ARGMAX, AKD_F64, ELEMENTS, 1, 1.001}, {AKD_MAX, AKD_F32, 256, 1, 1.005},
    {AKD_SUM, AKD_F32, 4096, 1024, 1.02},
};

TEST_EACH(a_reduction_reads_each_element_once, COUNT_OF(cases)) {
    int64_t outer = ELEMENTS / cases[_i].length / cases[_i].inner;
    struct job job = rig_job(OPERATION_REDUCE, cases[_i].type, outer, cases[_i].length);
    job.reduce.reduction = cases[_i].reduction;
    job.input->inner = cases[_i].inner;
    job_pack_strides(&job);
    struct gpu_backend *sim = rig_open("sim");
    ck_assert_double_le(rig_traffic(sim, job, INPUT_UNIFORM), cases[_i].budget);
    rig_close(sim);
}
