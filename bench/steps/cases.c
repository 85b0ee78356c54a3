#include "cases.h"

#include <inttypes.h>
#include <stdio.h>

#include "operations.h"
#include "operations/map.h"
#include "operations/nearest.h"

/* ---- Every operation, on every shape ---- */

/* The axis that is left at 0 takes the rest of the elements. */
static const struct steps_shape {
    const char *name;
    int64_t outer, length, inner;
    int64_t gap;           /* elements between neighbours */
    int64_t ragged_length; /* the mean */
    uint32_t flags;
    enum input_kind kind;
} shapes[] = {
    {"flat", 1, .inner = 1},
    {"flat, skewed", 1, .inner = 1, .kind = INPUT_ZIPF},
    {"flat, rising", 1, .inner = 1, .kind = INPUT_SORTED},
    {"every 16th", 1, .inner = 1, .gap = 15},
    {"rows of 2", .length = 2, 1},
    {"rows of 100", .length = 100, 1},
    {"rows of 5,000", .length = 5000, 1},
    {"rows of 130,000", .length = 130000, 1},
    {"3 columns", 1, .inner = 3},
    {"4,096 columns", 1, .inner = 4096},
    {"small matrices", .length = 3, 3},
    {"ragged rows of 1", 1, .inner = 1, .ragged_length = 1, .flags = JOB_RAGGED},
    {"ragged rows of 1,000", 1, .inner = 1, .ragged_length = 1000, .flags = JOB_RAGGED},
    {"groups of 1,000", 1, .inner = 1, .ragged_length = 1000, .flags = JOB_RAGGED | JOB_GROUPED},
};

static const akd_type types[] = {AKD_F32, AKD_I64};

enum {
    SHAPE_COUNT = sizeof shapes / sizeof *shapes,
    TYPE_COUNT = sizeof types / sizeof *types
};

static void give_shape(const struct steps_shape *shape, int64_t elements, struct job *job) {
    int64_t rest = elements / (shape->gap + 1) / larger(shape->outer, 1) /
                   larger(shape->length, 1) / shape->inner;
    operand_pack(job->input, shape->outer ? shape->outer : rest,
                 shape->length ? shape->length : rest, shape->inner);
    job->input->stride *= shape->gap + 1;
    job->flags = shape->flags;
    job->ragged_rows = shape->flags ? elements / shape->ragged_length : 0;
}

/* Gives the shape's name, or NULL if the operation takes no such shape. */
static const char *make_case(int64_t ordinal, int64_t elements, struct test_case *test) {
    const struct steps_shape *shape = &shapes[ordinal / TYPE_COUNT % SHAPE_COUNT];
    struct job *job = &test->job;
    job->operation = (enum operation)(ordinal / TYPE_COUNT / SHAPE_COUNT);
    job->input->type = types[ordinal % TYPE_COUNT];
    if (shape->flags & ~operations[job->operation]->flags)
        return NULL;
    give_shape(shape, elements, job);
    struct random random = {(uint64_t)ordinal};
    test->kind = shape->kind;
    case_makers[job->operation]->pick(&random, ordinal % (TYPE_COUNT * SHAPE_COUNT), elements,
                                      test);
    job->flags |= operations[job->operation]->flags & JOB_WRAP;
    if (!(operations[job->operation]->flags & JOB_RAGGED))
        job->flags &= ~(uint32_t)JOB_RAGGED;
    return shape->name;
}

/* ---- Larger jobs ---- */

#define MATRIX(element_type, rows, columns)                                       \
    {                                                                             \
        .type = (element_type), .outer = 1, .length = (rows), .inner = (columns), \
        .stride = (columns), .inner_stride = 1                                    \
    }
#define ROWS(element_type, rows, row_length, ...)                                    \
    {                                                                                \
        .type = (element_type), .outer = (rows), .length = (row_length), .inner = 1, \
        .outer_stride = (row_length), .stride = 1, __VA_ARGS__                       \
    }
#define PRODUCT(type, rows, depth, columns)                                                   \
    {                                                                                         \
        OPERATION_MATMUL, .input = {MATRIX(type, rows, depth), MATRIX(type, depth, columns)}, \
                          .matmul.alpha = 1                                                   \
    }
#define SEARCH(queries, count, kind)                                  \
    {                                                                 \
        OPERATION_NEAREST, .topk.k = (count), .input = {              \
            ROWS(AKD_F32, 50000, 384, .memory = MEMORY_##kind),       \
            [NEAREST_QUERIES] = {.type = AKD_F32, .outer = (queries)} \
        }                                                             \
    }
/* Its row has four times the elements of the cases above. */
#define FLAT(name, type, ...) \
    { OPERATION_##name, .input[0] = ROWS(type, 1, 0, ), __VA_ARGS__ }
#define EXPRESSION(name, rows) \
    { OPERATION_##name, .input[0] = MATRIX(AKD_F64, rows, (1 << 20) / (rows)) }

static const struct large_job {
    const char *name; /* for an expression, its text, of two arrays x and y */
    struct job job;
} large_jobs[] = {
    {"long", FLAT(SORT, AKD_F32, )},
    {"long", FLAT(SORT, AKD_F64, )},
    {"long", FLAT(ARGSORT, AKD_F32, )},
    {"long", FLAT(ARGSORT, AKD_F64, )},
    {"k = 100", FLAT(TOPK, AKD_F32, .topk.k = 100)},
    {"k = 4,096", FLAT(TOPK, AKD_F32, .topk.k = 4096)},
    {"k = 1,000,000", FLAT(TOPK, AKD_F32, .topk.k = 1000000)},
    {"sum", FLAT(REDUCE, AKD_F32, )},
    {"product", FLAT(REDUCE, AKD_I8, .reduce.reduction = AKD_PROD, .flags = JOB_WRAP)},
    {"product", FLAT(REDUCE, AKD_F16, .reduce.reduction = AKD_PROD)},
    {"square", PRODUCT(AKD_F32, 2048, 2048, 2048)},
    {"square", PRODUCT(AKD_F64, 1024, 1024, 1024)},
    {"by a vector", PRODUCT(AKD_F32, 4096, 4096, 1)},
    {"deep", PRODUCT(AKD_F16, 64, 100000, 64)},
    {"1 query", SEARCH(1, 10, SHARED)},
    {"500 queries", SEARCH(500, 10, SHARED)},
    {"k = 5,000", SEARCH(8, 5000, SHARED)},
    {"named, 1 query", SEARCH(1, 10, SEALED)},
    {"named, 500 queries", SEARCH(500, 10, SEALED)},
    {"named, k = 5,000", SEARCH(8, 5000, SEALED)},
    {"x * y + 1", EXPRESSION(MAP, 1024)},
    {"exp(-1 / (1 - sqrt(x**2 + y**2) / 2))", EXPRESSION(MAP, 1024)},
    {"abs(x)**y + tan(x) * sinh(y) + atan2(x, y) + log1p(x * x)", EXPRESSION(MAP, 1024)},
    {"1000 * x % y + x // y", EXPRESSION(MAP, 1024)},
    {"int(1e6 * x) // (i + 1) + i**(i % 50)", EXPRESSION(MAP, 1024)},
    {"x * y", EXPRESSION(MAPREDUCE, 1024)},
    {"abs(x)**y + tan(x) * sinh(y)", EXPRESSION(MAPREDUCE, 1024)},
    {"abs(x)**y + tan(x) * sinh(y)", EXPRESSION(MAPREDUCE, 1 << 20)},
};

enum {
    LARGE_JOB_COUNT = sizeof large_jobs / sizeof *large_jobs
};

static const char *make_large_job(const struct large_job *large, int64_t elements,
                                  struct test_case *test) {
    struct job *job = &test->job;
    *job = large->job;
    if (job->input->length == 0)
        operand_pack(job->input, 1, 4 * elements, 1);
    if (job->operation != OPERATION_MAP && job->operation != OPERATION_MAPREDUCE)
        return large->name;
    const struct operand *shape = large->job.input;
    struct failure unused;
    map_begin(job, job->operation, operand_items(shape), &test->extras);
    map_add_array(job, &test->extras, "x", shape->type, NULL, &unused);
    map_add_array(job, &test->extras, "y", shape->type, NULL, &unused);
    map_add_expression(&test->extras, large->name, &unused);
    map_set_rows(job, 1, shape->length, shape->inner);
    return large->name;
}

bool steps_case(int64_t ordinal, int64_t elements, struct test_case *test,
                char name[CASE_NAME_SIZE]) {
    int64_t large = ordinal - (int64_t)case_maker_count * SHAPE_COUNT * TYPE_COUNT;
    if (large >= (elements < USUAL_ELEMENTS ? 0 : LARGE_JOB_COUNT))
        return false;
    /* The makers did not make a large job, so they do not fill it: it has no seed. */
    *test = (struct test_case){.seed = large < 0 ? (uint64_t)ordinal + 1 : 0};
    const char *about = large < 0 ? make_case(ordinal, elements, test)
                                  : make_large_job(&large_jobs[large], elements, test);
    const struct job *job = &test->job;
    const struct operation_entry *operation = operations[job->operation];
    *name = '\0';
    if (about)
        snprintf(name, CASE_NAME_SIZE, "%s\t%s: %s%s%s %" PRId64 "x%" PRId64 "x%" PRId64,
                 operation->name, about,
                 operation->flags & JOB_INITIAL ? reduction_names[job->reduce.reduction] : "",
                 operation->flags & JOB_INITIAL ? " of " : "", type_name(job->input->type),
                 job->input->outer, job->input->length, job->input->inner);
    return true;
}

akd_status steps_fill_inputs(const struct test_case *test, struct job *job,
                             struct workspace *workspace, struct failure *failure) {
    /* These makers would sort the input, which takes far longer than the job. */
    bool is_search = job->operation == OPERATION_SEARCHSORTED || job->operation == OPERATION_RUNS;
    FOR_EACH_INPUT (slot, job) {
        struct operand *input = &job->operands[slot];
        if (!input->bytes)
            continue;
        char *span = workspace_take(workspace, (size_t)input->bytes, failure);
        if (!span)
            return AKD_NO_MEMORY;
        input->data = span + input->lead;
        input->buffer = (struct extent){span, (size_t)input->bytes};
        akd_type type = input->type ? input->type : AKD_U8;
        bool must_rise = job->operation == OPERATION_SEARCHSORTED && slot == SLOT_INPUT;
        if (slot == SLOT_OFFSETS)
            random_offsets(test, input->data);
        else
            input_fill(must_rise ? INPUT_SORTED : test->kind, type, span,
                       input->bytes / type_size(type), test->seed + slot);
    }
    if (job_has(job, JOB_GROUPED))
        random_labels(test, job);
    if (test->seed && !is_search && case_makers[job->operation]->fill)
        case_makers[job->operation]->fill(test, job);
    return AKD_OK;
}
