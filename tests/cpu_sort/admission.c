/* What admission sets aside for a sort, against what its plan takes. */
#include "cpu/cpu.h"
#include "job_check.h"
#include "operations.h"
#include "operations/ordering.h"
#include "run.h"
#include "suite/inputs.h"
#include "test.h"

TEST_EACH(narrow_keys_and_values_take_about_the_workspace_that_is_expected, 4) {
    static const int64_t payload_sizes[] = {1, 2, 3, 8};
    struct job job = {.operation = OPERATION_SORT_BY_KEY,
                      .input[0] = {.type = AKD_U8, .outer = 1, .length = 1 << 21, .inner = 1},
                      .input[SORT_PAYLOAD].item_bytes = payload_sizes[_i]};
    struct failure failure;
    job_pack_strides(&job);
    ck_assert_int_eq(job_check(&job, &failure), AKD_OK);
    struct block_pool pool;
    block_pool_init(&pool, 0);
    struct workspace operands;
    workspace_init(&operands, &pool);
    FOR_EACH_OPERAND (slot, &job) {
        size_t bytes = (size_t)job.operands[slot].bytes;
        job.operands[slot].data = bytes ? workspace_take(&operands, bytes, &failure) : NULL;
    }
    input_fill(INPUT_UNIFORM, job.input->type, job.input->data, job.input->length, 1);

    struct cpu_backend cpu;
    struct profile profile = {0};
    ck_assert_int_eq(cpu_backend_init(&cpu, 1, NULL, &failure), AKD_OK);
    ck_assert_int_eq(run_here(&cpu.backend, &pool, &job, NULL, &profile, &failure), AKD_OK);
    ck_assert_int_le((int64_t)profile.workspace_bytes, cpu_workspace_bytes(&job, 1));
    workspace_release(&operands);
}
