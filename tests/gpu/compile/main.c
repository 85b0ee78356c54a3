/* Compiles every kernel variant for one chip with its vendor's real compiler, and no GPU. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binaries.h"
#include "compilers.h"
#include "gpu/sources.h"
#include "gpu/stream/record.h"
#include "operations.h"
#include "variants.h"

static const char usage[] =
    "usage: gpu-compile " CHIP_NAMES " [--tuned|--few] [FILE-PREFIX]\n"
    "  --tuned      also the variants that `akctl tune` may choose, which are allowed to spill\n"
    "  --few        only one variant of each file, and one expression of each composite\n"
    "  FILE-PREFIX  only the files whose names start so, such as device/sort/\n";

struct compile_check {
    struct vendor_compiler compiler;
    bool tuned;
};

/* Whether the comment that `text` has just before `end` speaks of occupancy. */
static bool explains(const char *text, const char *end) {
    const char *start = end;
    while (start && start > text && strncmp(start, "/*", 2) != 0)
        start--;
    return start && memmem(start, (size_t)(end - start), "occupancy", strlen("occupancy"));
}

/* In the comment just above the kernel, or in the one that opens its program's file. */
static bool is_explained(const struct gpu_program *program, const char *source, const char *entry) {
    const char *text =
        program->text ? program->text : embedded_file(kernel_files, program->file)->text;
    char heading[256];
    snprintf(heading, sizeof heading, "*/\nKERNEL(%s,", entry);
    return explains(source, strstr(source, heading)) || explains(text, strstr(text, "*/"));
}

static akd_status check_kernel(const struct compile_check *check, const struct gpu_program *program,
                               const char *source, const char *entry, struct needs needs,
                               struct failure *failure) {
    int resident =
        check->compiler.chip->capability == 90 ? resident_on_sm_90(needs, program->threads) : -1;
    printf("    %-24s %6d bytes shared, %d on the stack", entry, needs.shared_bytes,
           needs.stack_bytes);
    if (needs.registers)
        printf(", %d registers", needs.registers);
    if (resident >= 0)
        printf(", %d%% occupancy", 100 * resident / SM_90_THREADS);
    putchar('\n');
    if (needs.warp_width != check->compiler.chip->traits.warp_width)
        return fail(failure, AKD_LIMIT, "%s has warps of %d", entry, needs.warp_width);
    if (needs.shared_bytes > check->compiler.chip->traits.shared_bytes)
        return fail(failure, AKD_LIMIT, "%s has more shared memory than the chip", entry);
    if (check->tuned)
        return AKD_OK;
    /* An expression has no bound on its registers, so a word that spills is the compiler's choice.
     */
    if (needs.spilled_bytes > (program->text ? (int)sizeof(u64) : 0))
        return fail(failure, AKD_LIMIT, "%s spills %d bytes", entry, needs.spilled_bytes);
    if (resident >= 0 && resident < SM_90_THREADS / 2 && !is_explained(program, source, entry))
        return fail(failure, AKD_LIMIT,
                    "%s has under half occupancy, and no comment above it says why", entry);
    return AKD_OK;
}

/* Prints what is wrong. */
static bool check_variant(const struct compile_check *check, const struct variant *variant) {
    const struct gpu_program *program = &variant->program;
    printf("%s THREADS=%d", program->file, program->threads);
    for (int at = 0; at < GPU_MAX_DEFINES && program->defines[at].name; at++)
        printf(" %s=%" PRId64, program->defines[at].name, program->defines[at].value);
    putchar('\n');

    struct failure failure;
    char *source = NULL, *log = NULL;
    struct binary binary = {0};
    bool compiled =
        program_source(program, &check->compiler.chip->traits, &source, &failure) == AKD_OK &&
        vendor_compile(&check->compiler, source, &binary, &log, &failure) == AKD_OK;
    bool good = compiled;
    if (!compiled)
        printf("WRONG: %s\n", failure.message);
    for (const char *const *entry = variant->entries; compiled && *entry; entry++) {
        struct needs needs;
        enum compiler_kind kind = check->compiler.chip->kind;
        akd_status status =
            kind == COMPILER_NVRTC    ? cubin_needs(binary, log, *entry, &needs, &failure)
            : kind == COMPILER_HIPRTC ? code_object_needs(binary, *entry, &needs, &failure)
                                      : ptx_needs(binary, *entry, &needs, &failure);
        if (status != AKD_OK ||
            check_kernel(check, program, source, *entry, needs, &failure) != AKD_OK) {
            printf("WRONG: %s\n", failure.message);
            good = false;
        }
    }
    free(binary.data);
    free(log);
    free(source);
    return good;
}

/* No planner asks for the kernels that a caller's stream adds. */
static void add_stream_variant(struct variants *variants) {
    struct variant *variant = &variants->items[variants->count++];
    variant->program = stream_program;
    for (int at = 0; stream_entries[at]; at++)
        variant->entries[at] = stream_entries[at];
}

/* A file that no job reached would go unchecked. */
static int count_unreached(const struct variants *variants) {
    int count = 0;
    for (const struct embedded_file *file = kernel_files; file->name; file++) {
        bool reached =
            !strstr(file->text, "\nKERNEL(") || strcmp(strrchr(file->name, '.'), ".c") != 0;
        for (int at = 0; at < variants->count; at++)
            reached |= strcmp(variants->items[at].program.file, file->name) == 0;
        if (!reached)
            printf("WRONG: no job uses %s\n", file->name);
        count += !reached;
    }
    return count;
}

/* For --few. The suite's maps are all kept, since each has steps that the others lack. */
static bool resembles_earlier(const struct variants *variants, const struct variant *variant) {
    for (const struct variant *earlier = variants->items; earlier < variant; earlier++)
        if (strcmp(earlier->program.file, variant->program.file) == 0 &&
            (!variant->program.text ||
             (earlier->operation == variant->operation && operations[variant->operation]->compose)))
            return true;
    return false;
}

/* An expression's f32 division and square root, whether or not the device offers to round them. */
static akd_status check_opencl_rounding(struct vendor_compiler compiler, struct failure *failure) {
    const struct gpu_program program = {
        .file = "rounding.c",
        .threads = 32,
        .text = "#include \"device/map/prelude.h\"\n"
                "KERNEL(divide, NO_SHARED, BUFFER(f32, x)) {\n"
                "    x[0] = step_sqrt_f32(step_divide_f32(x[1], x[2]));\n"
                "}\n"};
    static const char *const wanted[2][2] = {{"div.rn.f64", "sqrt.rn.f64"},
                                             {"div.rn.f32", "sqrt.rn.f32"}};
    char *source;
    TRY(program_source(&program, &compiler.chip->traits, &source, failure));
    akd_status status = AKD_OK;
    for (int rounds = 0; rounds <= 1 && status == AKD_OK; rounds++) {
        struct binary ptx = {0};
        compiler.opencl_rounds_f32 = rounds;
        status = vendor_compile(&compiler, source, &ptx, NULL, failure);
        for (int at = 0; at < 2 && status == AKD_OK; at++)
            if (!strstr(ptx.data, wanted[rounds][at]))
                status =
                    fail(failure, AKD_WRONG_RESULT, "an expression has no %s", wanted[rounds][at]);
        free(ptx.data);
    }
    free(source);
    return status;
}

int main(int count, char **words) {
    struct compile_check check = {.tuned = count > 2 && strcmp(words[2], "--tuned") == 0};
    bool few = count > 2 && strcmp(words[2], "--few") == 0;
    int prefix_at = 2 + check.tuned + few;
    const char *prefix = count > prefix_at ? words[prefix_at] : "";
    if (count < 2 || count > prefix_at + 1 || *words[1] == '-' || *prefix == '-') {
        fputs(usage, stderr);
        return 2;
    }
    static struct variants variants;
    struct failure failure;
    if (vendor_compiler_open(words[1], &check.compiler, &failure) != AKD_OK ||
        (check.compiler.chip->kind == COMPILER_NVIDIA_OPENCL &&
         check_opencl_rounding(check.compiler, &failure) != AKD_OK) ||
        find_variants(&check.compiler.chip->traits, check.tuned, &variants, &failure) != AKD_OK) {
        fprintf(stderr, "%s\n", failure.message);
        return 1;
    }
    add_stream_variant(&variants);
    int checked = 0, wrong = count_unreached(&variants);
    for (int at = 0; at < variants.count; at++) {
        const struct variant *variant = &variants.items[at];
        if (strncmp(variant->program.file, prefix, strlen(prefix)) == 0 &&
            !(few && resembles_earlier(&variants, variant))) {
            wrong += !check_variant(&check, variant);
            checked++;
        }
    }
    printf("%s: %d programs, %d wrong\n", check.compiler.rtc.version, checked, wrong);
    return wrong > 0 || checked == 0;
}
