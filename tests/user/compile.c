/* Compiles a user's source, with akd's kernels for its functions, by a vendor's real compiler. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compilers.h"
#include "gpu/sources.h"
#include "user/program.h"

static struct {
    struct user_heading heading;
    char source[USER_MAX_SOURCE_BYTES];
} code = {.heading = {.file = "features.c"}};

/* The sizes are those of the input's elements and the output's. */
static akd_status compile(const struct vendor_compiler *compiler, enum operation operation,
                          int64_t input_bytes, int64_t output_bytes, struct failure *failure) {
    struct job_extras extras;
    *(struct user_numbers *)extras.numbers = (struct user_numbers){
        .source_bytes = (int64_t)strlen(code.source),
        .block = {256, 1, 1},
        .arguments = {{.element_bytes = input_bytes}, {.element_bytes = output_bytes}}};
    struct job job = {.operation = operation, .extras = &extras, .code.data = &code};
    struct user_program program;
    char *source;
    TRY(user_program_of(&job, false, &program, failure));
    TRY(program_source(&program.program, &compiler->chip->traits, &source, failure));
    struct binary binary = {0};
    akd_status status = vendor_compile(compiler, source, &binary, NULL, failure);
    free(binary.data);
    free(source);
    return status;
}

static akd_status check(const char *chip, struct failure *failure) {
    struct vendor_compiler compiler;
    TRY(vendor_compiler_open(chip, &compiler, failure));
    strcpy(code.heading.name, "by_key");
    TRY(compile(&compiler, OPERATION_USER_SORT, 12, 12, failure));
    strcpy(code.heading.name, "compose");
    strcpy(code.heading.conversion, "line_of");
    TRY(compile(&compiler, OPERATION_USER_SCAN, 1, 8, failure));

    strcpy(code.source, "\n\nOPERATOR(compose, u32, one, other) { return missing; }");
    if (compile(&compiler, OPERATION_USER_SCAN, 4, 4, failure) == AKD_OK)
        return fail(failure, AKD_WRONG_RESULT, "a mistake compiled");
    /* NVIDIA's OpenCL compiler ignores #line, but quotes the line. */
    static const char *const places[] = {[COMPILER_NVRTC] = "features.c(3)",
                                         [COMPILER_HIPRTC] = "features.c:3:",
                                         [COMPILER_NVIDIA_OPENCL] = "{ return missing; }"};
    return strstr(failure->message, places[compiler.chip->kind]) ? AKD_OK : AKD_WRONG_RESULT;
}

int main(int count, char **words) {
    FILE *file = count == 3 ? fopen(words[2], "re") : NULL;
    if (!file || fread(code.source, 1, sizeof code.source - 1, file) == 0) {
        fputs("usage: user-compile " CHIP_NAMES " features.c\n", stderr);
        return 2;
    }
    fclose(file);
    struct failure failure;
    if (check(words[1], &failure) == AKD_OK)
        return 0;
    fprintf(stderr, "%s\n", failure.message);
    return 1;
}
