/* Rows that lie side by side, or are very short, in bands. A step takes a band a few lines further,
 * or several whole bands if they are short. */
#include "cpu/scan/scanning.h"

enum {
    ELEMENTS_PER_STEP = 1 << 16
};

/* The rows that can share a band. */
static int64_t matrix_width(const struct job *job) {
    return job->input->inner > 1 ? job->input->inner : job->input->outer;
}

static int64_t band_width(const struct job *job) {
    return smaller(matrix_width(job), SCAN_COLUMNS);
}

static int64_t lines_per_phase(const struct job *job) {
    return ELEMENTS_PER_STEP / band_width(job);
}

static int64_t bands_per_step(const struct job *job) {
    return divide_up(lines_per_phase(job), job->input->length);
}

static int64_t band_count(const struct job *job) {
    return job_rows(job) / matrix_width(job) * divide_up(matrix_width(job), SCAN_COLUMNS);
}

static void step(struct plan *plan, int64_t index, int thread) {
    (void)thread;
    struct scan *scan = (struct scan *)plan;
    const struct job *job = scan->job;
    union scan_columns own, *state = scan->states ? &scan->states[index] : &own;
    int64_t width = matrix_width(job), per_row = larger(divide_up(width, SCAN_COLUMNS), 1),
            size = job->output->item_bytes;
    int64_t first = scan->phase * lines_per_phase(job);
    int64_t end = step_end(index, band_count(job), bands_per_step(job));
    for (int64_t band = index * bands_per_step(job); band < end; band++) {
        int64_t column = band % per_row * SCAN_COLUMNS, row = band / per_row * width + column;
        struct scan_part part = scan_part_of(scan, row, first, first + lines_per_phase(job));
        part.columns = step_end(band % per_row, width, SCAN_COLUMNS) - column;
        for (int64_t at = 0; scan->shift && first == 0 && at < part.columns; at++)
            store_element(part.output, at * part.output_column_stride - job->input->inner, size,
                          scan->first_output);
        if (!scan->kernel->across(&scan->reducer, &part, first, state))
            scan->has_fault = true;
    }
    if (scan->streams)
        scan->kernel->end_stream();
}

/* Rows that take several phases keep their state between them. */
int64_t scan_across_workspace(const struct job *job) {
    int64_t steps = divide_up(band_count(job), bands_per_step(job));
    return job->input->length > lines_per_phase(job)
               ? steps * (int64_t)sizeof *(struct scan){0}.states
               : 0;
}

akd_status scan_plan_across(struct scan *scan, struct workspace *workspace,
                            struct failure *failure) {
    const struct job *job = scan->job;
    scan->plan.step = step;
    scan->phases = divide_up(job->input->length, lines_per_phase(job));
    scan->steps = divide_up(band_count(job), bands_per_step(job));
    if (scan->phases == 1)
        return AKD_OK;
    scan->states = workspace_take(workspace, (size_t)scan_across_workspace(job), failure);
    return scan->states ? AKD_OK : AKD_NO_MEMORY;
}
