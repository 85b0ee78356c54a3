/* How much a scan moves, and an `any` that is decided at once. */
#include "rig.h"

enum {
    LENGTH = 1 << 18
};

TEST(a_scan_is_one_pass_with_look_back_and_otherwise_reads_twice) {
    struct gpu_backend *waiting = rig_open("sim"), *other = rig_open("sim:1");
    struct job job = rig_job(OPERATION_SCAN, AKD_F32, 1, LENGTH);
    ck_assert_double_eq_tol(rig_traffic(waiting, job, INPUT_UNIFORM), 2, 0.1);
    /* Every thread of a tile also reads its carry: 8 bytes for a run of 64. */
    ck_assert_double_eq_tol(rig_traffic(other, job, INPUT_UNIFORM), 3.125, 0.05);
    rig_close(waiting);
    rig_close(other);
}

TEST(any_stops_reading_once_it_has_found_one) {
    struct gpu_backend *gpu = rig_open("sim:2");
    struct job job = rig_job(OPERATION_REDUCE, AKD_F32, 1, INT64_C(4) * LENGTH);
    job.reduce.reduction = AKD_ANY;
    ck_assert_double_lt(rig_traffic(gpu, job, INPUT_UNIFORM), 0.25);
    rig_close(gpu);
}
