#include "gpu/resources.h"

akd_status resources_acquire(struct gpu_backend *gpu, struct gpu_plan *recording,
                             struct failure *failure) {
    for (struct command *command = recording->commands; command; command = command->next)
        if (command->launch)
            TRY(programs_load_command(&gpu->programs, command, &command->launch->kernel, failure));
    /* Hold every mirror first, so that allocating the job's other buffers cannot evict one. */
    for (struct gpu_buffer *buffer = recording->buffers; buffer; buffer = buffer->next)
        if (buffer->host)
            TRY(mirrors_hold(&gpu->mirrors, (struct extent){buffer->host, (size_t)buffer->bytes},
                             buffer->was_written, &buffer->mirror, failure));
    for (struct gpu_buffer *buffer = recording->buffers; buffer; buffer = buffer->next) {
        struct mirror *mirror = buffer->mirror;
        struct allocation **memory = mirror ? &mirror->allocation : &buffer->allocation;
        if (!*memory)
            TRY(mirrors_take_memory(&gpu->mirrors, (size_t)buffer->bytes, memory, failure));
        buffer->allocation = *memory;
        buffer->writes_at_start = mirror ? mirror->writes : 0;
    }
    return AKD_OK;
}

static void release_mirror(const struct gpu_buffer *buffer, enum job_end end) {
    struct mirror *mirror = buffer->mirror;
    mirror->users--;
    if (end == JOB_COMPLETE) {
        mirror->is_ready = true;
        mirror->writes += buffer->is_output;
        mirror->fetched = buffer->is_fetched ? buffer->writes_at_start : mirror->fetched;
    } else if (end == JOB_CUT_SHORT && buffer->is_output && mirror->users == 0 &&
               mirror->writes == mirror->fetched) {
        /* The job wrote part of the mirror, and the client believes that it still equals the host's
         * copy. Make that true by loading it again. */
        mirror->loaded_bytes = 0;
        mirror->is_ready = false;
    }
}

void resources_release(struct gpu_backend *gpu, struct gpu_plan *recording, enum job_end end) {
    for (struct command *command = recording->commands; command; command = command->next)
        if (command->launch && command->launch->kernel)
            programs_release(&gpu->programs, &command->launch->program);
    for (struct gpu_buffer *buffer = recording->buffers; buffer; buffer = buffer->next) {
        if (buffer->mirror)
            release_mirror(buffer, end);
        else if (buffer->allocation)
            pool_give(&gpu->memory, buffer->allocation);
    }
}
