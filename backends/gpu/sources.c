#include "gpu/sources.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A file, and those that it is being included from. */
struct inclusion {
    const struct embedded_file *file;
    const struct inclusion *parent;
};

const struct embedded_file *embedded_file(const struct embedded_file *files, const char *name) {
    for (; files->name; files++)
        if (strcmp(files->name, name) == 0)
            return files;
    return NULL;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* A file that is already open is left out, as its include guard would have it. */
static bool is_open(const struct inclusion *inclusion, const struct embedded_file *file) {
    for (; inclusion; inclusion = inclusion->parent)
        if (inclusion->file == file)
            return true;
    return false;
}

static void expand(FILE *out, const struct inclusion *inclusion) {
    static const char include[] = "#include \"";
    const char *name = inclusion->file->name;
    fprintf(out, "#line 1 \"%s\"\n", name);
    int number = 1;
    for (const char *line = inclusion->file->text, *end; *line; line = *end ? end + 1 : end) {
        end = strchrnul(line, '\n');
        char wanted[128];
        bool includes = starts_with(line, include) &&
                        sscanf(line + strlen(include), "%127[^\"\n]", wanted) == 1;
        const struct embedded_file *file = includes ? embedded_file(kernel_files, wanted) : NULL;
        if (!includes)
            fprintf(out, "%.*s\n", (int)(end - line), line);
        else if (!file)
            fprintf(out, "#error \"there is no %s under kernels/\"\n", wanted);
        else if (!is_open(inclusion, file))
            expand(out, &(struct inclusion){file, inclusion});
        number++;
        /* The compiler does not see a #line in a branch that it skips. */
        if (includes || starts_with(line, "#el") || starts_with(line, "#endif"))
            fprintf(out, "#line %d \"%s\"\n", number, name);
    }
}

akd_status program_source(const struct gpu_program *program, const struct gpu_traits *traits,
                          char **source, struct failure *failure) {
    struct embedded_file own = {program->file, program->text};
    const struct embedded_file *file = own.text ? &own : embedded_file(kernel_files, own.name);
    const struct embedded_file *header =
        program->header ? embedded_file(kernel_files, program->header) : NULL;
    if (!file || (program->header && !header))
        return fail(failure, AKD_NO_DEVICE, "there is no kernel file %s",
                    file ? program->header : program->file);
    size_t bytes;
    FILE *out = open_memstream(source, &bytes);
    if (!out)
        return fail_errno(failure, "cannot assemble %s", program->file);
    fprintf(out,
            "#define THREADS %d\n#define WARP_WIDTH %d\n#define LOOK_BACK %d\n#define HAS_F64 %d\n"
            "#define HAS_ATOMICS_64 %d\n#define FLUSHES_F32 %d\n",
            program->threads, traits->warp_width, traits->look_back, traits->has_f64,
            traits->has_atomics_64, traits->flushes_f32);
    for (int at = 0; at < GPU_MAX_DEFINES && program->defines[at].name; at++)
        fprintf(out, "#define %s %" PRId64 "\n", program->defines[at].name,
                program->defines[at].value);
    if (header)
        expand(out, &(struct inclusion){header, NULL});
    expand(out, &(struct inclusion){file, NULL});
    if (fclose(out) == 0)
        return AKD_OK;
    free(*source);
    return fail(failure, AKD_NO_MEMORY, "no memory to assemble %s", program->file);
}

bool program_equals(const struct gpu_program *one, const struct gpu_program *other) {
    if (one->threads != other->threads || !one->text != !other->text)
        return false;
    for (int at = 0; at < GPU_MAX_DEFINES; at++)
        if (one->defines[at].value != other->defines[at].value ||
            !one->defines[at].name != !other->defines[at].name)
            return false;
    for (int at = 0; at < GPU_MAX_DEFINES && one->defines[at].name; at++)
        if (strcmp(one->defines[at].name, other->defines[at].name) != 0)
            return false;
    return strcmp(one->file, other->file) == 0 &&
           (!one->text || strcmp(one->text, other->text) == 0);
}
