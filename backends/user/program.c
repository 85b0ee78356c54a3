#include "user/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PROGRAMS = 256
};

/* A gpu_program's strings must outlive it. */
struct text {
    struct text *next;
    int64_t block[3]; /* of a source: each is compiled apart */
    char characters[];
};

static struct text *texts;
static int program_count;

/* `block` is NULL for a name. */
static const char *keep_text(const char *characters, const int64_t block[3]) {
    struct text wanted = {.next = texts};
    if (block)
        memcpy(wanted.block, block, sizeof wanted.block);
    for (struct text *text = texts; text; text = text->next)
        if (memcmp(text->block, wanted.block, sizeof wanted.block) == 0 &&
            strcmp(text->characters, characters) == 0)
            return text->characters;
    size_t size = strlen(characters) + 1;
    struct text *text = malloc(sizeof *text + size);
    if (!text)
        return NULL;
    *text = wanted;
    texts = text;
    program_count += block != NULL;
    return memcpy(text->characters, characters, size);
}

void user_programs_make_room(struct programs *programs) {
    if (program_count < MAX_PROGRAMS)
        return;
    programs_close(programs);
    for (struct text *text; (text = texts); free(text))
        texts = text->next;
    program_count = 0;
}

akd_status user_blame_code(akd_status status, struct failure *failure) {
    return status == AKD_NO_DEVICE ? failure->status = AKD_BAD_KERNEL : status;
}

static void add_check(FILE *out, const char *subject, const char *what, int64_t bytes) {
    fprintf(out,
            "USER_CHECK(sizeof(%s) == %" PRId64 ", \"%s has elements of %" PRId64
            " bytes, which is not the size of its type in the code\");\n",
            subject, bytes, what, bytes);
}

static void add_kernel_checks(FILE *out, const struct user_numbers *numbers, const char *name) {
    for (int at = 0; at < numbers->argument_count; at++) {
        char subject[2 * USER_NAME_SIZE], what[2 * USER_NAME_SIZE];
        snprintf(subject, sizeof subject, "((struct %s_sizes *)0)->left_%d", name,
                 (int)numbers->argument_count - at);
        snprintf(what, sizeof what, "argument %d of %s", at + 1, name);
        if (numbers->arguments[at].element_bytes)
            add_check(out, subject, what, numbers->arguments[at].element_bytes);
    }
}

static void add_algorithm(FILE *out, const struct job *job, const struct user_heading *heading) {
    const struct user_argument *arguments = user_numbers(job)->arguments;
    const char *name = heading->name, *conversion = heading->conversion;
    fprintf(out, "typedef %s_type user_element;\ntypedef %s_type user_result;\n",
            *conversion ? conversion : name, name);
    add_check(out, "user_element", "the input", arguments[USER_INPUT].element_bytes);
    add_check(out, "user_result", "the output", arguments[USER_OUTPUT].element_bytes);
    /* The functions get new names, which no variable of the kernels hides. */
    if (job->operation == OPERATION_USER_SORT)
        fprintf(out,
                "COMPARISON(user_before, user_element, user_one, user_other) {"
                " return %s(user_one, user_other); }\n#include \"device/user/merge_sort.h\"\n",
                name);
    else
        fprintf(out,
                "OPERATOR(user_combine, user_result, user_one, user_other) {"
                " return %s(user_one, user_other); }\n"
                "CONVERSION(user_convert, user_result, user_element, user_one) {"
                " return %s(user_one); }\n#include \"device/user/fold.h\"\n",
                name, conversion);
}

static const char *assemble(const struct job *job, const struct user_heading *heading) {
    const struct user_numbers *numbers = user_numbers(job);
    char *text = NULL;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    if (!out)
        return NULL;
    fwrite((const char *)job->code.data + sizeof *heading, 1, (size_t)numbers->source_bytes, out);
    fprintf(out, "\n\n#line 1 \"after the end of %s\"\n", heading->file);
    if (job->operation == OPERATION_USER_KERNEL)
        add_kernel_checks(out, numbers, heading->name);
    else
        add_algorithm(out, job, heading);
    const char *kept = fclose(out) == 0 ? keep_text(text, numbers->block) : NULL;
    free(text);
    return kept;
}

akd_status user_program_of(const struct job *job, bool on_cpu, struct user_program *program,
                           struct failure *failure) {
    struct user_heading *heading = &program->heading;
    memcpy(heading, job->code.data, sizeof *heading);
    TRY(user_check_heading(heading, failure));
    char entry[sizeof "user_" + USER_NAME_SIZE];
    snprintf(entry, sizeof entry, "user_%s", heading->name);
    const int64_t *block = user_numbers(job)->block;
    program->entry = keep_text(entry, NULL);
    program->program = (struct gpu_program){.file = keep_text(heading->file, NULL),
                                            .threads = (int)(block[0] * block[1] * block[2]),
                                            .defines = {{"BLOCK_X", block[0]},
                                                        {"BLOCK_Y", block[1]},
                                                        {"BLOCK_Z", block[2]},
                                                        {on_cpu ? "ON_CPU" : NULL, on_cpu}},
                                            .text = assemble(job, heading),
                                            .header = "device/user.h"};
    if (!program->entry || !program->program.file || !program->program.text)
        return fail(failure, AKD_NO_MEMORY, "there is no memory for the source");
    return AKD_OK;
}
