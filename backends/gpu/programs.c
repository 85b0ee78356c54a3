#include "gpu/programs.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/sources.h"

struct kernel {
    struct kernel *next;
    const char *entry;
    void *handle;
};

struct program {
    struct program *next;
    struct gpu_program identity;
    pthread_mutex_t lock; /* held while it is compiled */
    void *module;
    struct kernel *kernels;
    int holders;
    char text[]; /* the identity's, if it has one */
};

void programs_init(struct programs *programs, struct gpu_device *device, struct cache cache) {
    *programs =
        (struct programs){.device = device, .cache = cache, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static void unload_list(struct gpu_device *device, struct program *list) {
    for (struct program *program; (program = list); free(program)) {
        list = program->next;
        for (struct kernel *kernel; (kernel = program->kernels); free(kernel)) {
            program->kernels = kernel->next;
            if (device->driver->forget)
                device->driver->forget(device, kernel->handle);
        }
        if (program->module)
            device->driver->unload(device, program->module);
    }
}

void programs_close(struct programs *programs) {
    unload_list(programs->device, programs->first);
    programs->first = NULL;
}

/* With the lock held: the link to the program, or else the list's last link, which is NULL. */
static struct program **link_to(struct programs *programs, const struct gpu_program *wanted) {
    struct program **link = &programs->first;
    while (*link && !program_equals(&(*link)->identity, wanted))
        link = &(*link)->next;
    return link;
}

static struct program *new_program(const struct gpu_program *identity) {
    size_t text_bytes = identity->text ? strlen(identity->text) + 1 : 0;
    struct program *program = malloc(sizeof *program + text_bytes);
    if (!program)
        return NULL;
    *program = (struct program){.identity = *identity, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (identity->text)
        program->identity.text = memcpy(program->text, identity->text, text_bytes);
    return program;
}

/* With the lock held: takes out the programs past the limit that nobody holds, as a list. */
static struct program *take_excess(struct programs *programs) {
    struct program *excess = NULL;
    int count = 0;
    for (struct program **link = &programs->first, *program; (program = *link);) {
        if (program->identity.text && ++count > MAX_TEXT_PROGRAMS && program->holders == 0) {
            *link = program->next;
            program->next = excess;
            excess = program;
            programs->unloaded++;
        } else {
            link = &program->next;
        }
    }
    return excess;
}

/* Finds or adds the program, and moves it to the front. */
static struct program *hold(struct programs *programs, const struct gpu_program *wanted) {
    pthread_mutex_lock(&programs->lock);
    struct program **link = link_to(programs, wanted);
    bool is_new = !*link;
    struct program *program = is_new ? new_program(wanted) : *link;
    if (program) {
        *link = program->next;
        program->next = programs->first;
        programs->first = program;
        program->holders++;
    }
    /* Unloading may wait for the device, so it is left to a thread that is about to compile. */
    struct program *excess = is_new && !programs->keeps_all ? take_excess(programs) : NULL;
    pthread_mutex_unlock(&programs->lock);
    unload_list(programs->device, excess);
    return program;
}

void programs_release(struct programs *programs, const struct gpu_program *held) {
    pthread_mutex_lock(&programs->lock);
    struct program *program = *link_to(programs, held);
    if (program)
        program->holders--;
    pthread_mutex_unlock(&programs->lock);
}

static akd_status make_module(struct programs *programs, struct program *program,
                              struct failure *failure) {
    struct gpu_device *device = programs->device;
    char *source;
    TRY(program_source(&program->identity, &device->info.traits, &source, failure));
    struct cache cache = programs->cache;
    cache.slots = program->identity.text ? TEXT_CACHE_SLOTS : 0;
    void *module = NULL;
    akd_status status = AKD_OK;
    struct binary cached = cache_read(cache, device->target, source), fresh = {0};
    /* A driver may refuse a binary that it once made. */
    if (!cached.data || device->driver->load(device, cached, &module, failure) != AKD_OK)
        status = device->driver->build(device, source, &module, &fresh, failure);
    if (status == AKD_OK) {
        program->module = module;
        if (fresh.data)
            cache_write(cache, device->target, source, fresh);
    }
    free(fresh.data);
    free(cached.data);
    free(source);
    return status;
}

/* With the program's lock held. */
static const struct kernel *loaded_kernel(const struct program *program, const char *entry) {
    const struct kernel *kernel = program->kernels;
    while (kernel && strcmp(kernel->entry, entry) != 0)
        kernel = kernel->next;
    return kernel;
}

bool programs_has(struct programs *programs, const struct gpu_program *wanted, const char *entry) {
    pthread_mutex_lock(&programs->lock);
    struct program *program = *link_to(programs, wanted);
    bool is_loaded = program && pthread_mutex_trylock(&program->lock) == 0;
    if (is_loaded) {
        is_loaded = loaded_kernel(program, entry);
        pthread_mutex_unlock(&program->lock);
    }
    pthread_mutex_unlock(&programs->lock);
    return is_loaded;
}

static akd_status find_entry(struct programs *programs, struct program *program, const char *entry,
                             void **handle, struct failure *failure) {
    const struct kernel *loaded = loaded_kernel(program, entry);
    if (loaded) {
        *handle = loaded->handle;
        return AKD_OK;
    }
    if (!program->module)
        TRY(make_module(programs, program, failure));
    struct kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return fail(failure, AKD_NO_MEMORY, "no memory for a kernel");
    struct gpu_device *device = programs->device;
    akd_status status = device->driver->find(device, program->module, entry,
                                             program->identity.threads, handle, failure);
    if (status != AKD_OK) {
        free(kernel);
        return status;
    }
    *kernel = (struct kernel){program->kernels, entry, *handle};
    program->kernels = kernel;
    return AKD_OK;
}

akd_status programs_find(struct programs *programs, const struct gpu_program *wanted,
                         const char *entry, void **kernel, struct failure *failure) {
    struct program *program = hold(programs, wanted);
    if (!program)
        return fail(failure, AKD_NO_MEMORY, "no memory for a program");
    pthread_mutex_lock(&program->lock);
    akd_status status = find_entry(programs, program, entry, kernel, failure);
    pthread_mutex_unlock(&program->lock);
    if (status == AKD_OK)
        return AKD_OK;
    *kernel = NULL;
    programs_release(programs, wanted);
    return fail(failure, status, "kernel %s of %s: %s", entry, wanted->file, failure->message);
}

akd_status programs_load_command(struct programs *programs, const struct command *command,
                                 void **kernel, struct failure *failure) {
    struct gpu_device *device = programs->device;
    if (command->kind == COMMAND_GEMM && device->driver->load_blas)
        TRY(device->driver->load_blas(device, failure));
    return programs_find(programs, &command->launch->program, command->launch->entry, kernel,
                         failure);
}
