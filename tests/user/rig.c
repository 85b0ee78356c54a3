#include "rig.h"

static const char source[] =
    "int getpid(void);\n"
    "struct report { i32 count, process; };\n"
    "KERNEL(misbehave, NO_SHARED, VALUE(i32, deed), BUFFER(struct report, report)) {\n"
    "    if (in_range()) {\n"
    "        struct report own = {report->count + 1, getpid()};\n"
    "        *report = own;\n"
    "    }\n"
    "    if (deed == 1) *(volatile i32 *)16 = 0;\n"
    "    while (deed == 2) *(volatile u32 *)shared = 0;\n"
    "    if (deed == 3 && thread_index() < 5) block_barrier();\n"
    "}\n";

akd_launch_args *test_launch_args(struct test_launch *launch, enum deed deed,
                                  struct report *report) {
    *launch = (struct test_launch){.deed = (int32_t)deed,
                                   .arguments = {akd_value(AKD_I32, &launch->deed),
                                                 akd_struct_buffer(sizeof *report, report, 1)},
                                   .args = {.size = sizeof launch->args,
                                            .code = {source, "misbehave"},
                                            .range = {1},
                                            .arguments = launch->arguments,
                                            .argument_count = 2}};
    return &launch->args;
}

akd_status run_test_launch(akd_client *client, enum deed deed, struct report *report) {
    return akd_launch(client, test_launch_args(&(struct test_launch){0}, deed, report));
}

pid_t worker_of(akd_client *client) {
    struct report report = {0};
    assert_ok(run_test_launch(client, BEHAVE, &report));
    ck_assert_int_eq(report.count, 1);
    return report.process;
}
