#include "streams.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/stream/library.h"
#include "last_error.h"
#include "operations.h"

_Static_assert(VIEW_MAX_RANK == AKD_MAX_RANK, "a strided_view holds any akd_array");

struct stream_client {
    const struct gpu_library *library;
    struct stream_backend *backend;
    struct callers_stream stream;
};

/* It lies beside libakd, and is never closed. */
static akd_status open_library(const struct gpu_library **library, struct failure *failure) {
    static const char own_data;
    char path[PATH_MAX] = GPU_LIBRARY_FILE;
    Dl_info self;
    const char *slash = dladdr(&own_data, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (slash && *self.dli_fname == '/')
        snprintf(path, sizeof path, "%.*s/%s", (int)(slash - self.dli_fname), self.dli_fname,
                 GPU_LIBRARY_FILE);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *library = handle ? dlsym(handle, GPU_LIBRARY_SYMBOL) : NULL;
    if (!*library)
        return fail(failure, AKD_NO_DEVICE, "arrays on a GPU need " GPU_LIBRARY_FILE ": %s",
                    dlerror());
    if (strcmp((*library)->version, akd_version()) != 0 ||
        (*library)->job_bytes != sizeof(struct job))
        return fail(failure, AKD_NO_DEVICE, "%s is from another build than libakd: reinstall akd",
                    path);
    return AKD_OK;
}

/* Leaves the driver's name in `name`. The index is -1 if there is none. */
static akd_status split_device(char name[DEVICE_NAME_SIZE], int *index, struct failure *failure) {
    char *colon = strchr(name, ':');
    *index = -1;
    if (!colon)
        return AKD_OK;
    size_t digits = strspn(colon + 1, "0123456789");
    if (digits == 0 || digits > 4 || colon[1 + digits])
        return fail(failure, AKD_NO_DEVICE, "\"%s\" is not a card such as cuda:0 or hip:1", name);
    *index = (int)strtol(colon + 1, NULL, 10);
    *colon = '\0';
    return AKD_OK;
}

static akd_status bind_client(akd_client *client, const akd_stream_options *options,
                              struct failure *failure) {
    char driver[DEVICE_NAME_SIZE];
    int index;
    TRY(check_given(options->device, "device", failure));
    if (!options->allocate != !options->release)
        return fail(failure, AKD_BAD_ARGUMENT, "an allocator needs both `allocate` and `release`");
    TRY(device_name_copy(driver, options->device, failure));
    TRY(split_device(driver, &index, failure));
    struct stream_client *bound = client->bound = calloc(1, sizeof *bound);
    if (!bound)
        return fail_errno(failure, "cannot make a client");
    bound->stream = (struct callers_stream){options->stream, options->allocate, options->release,
                                            options->allocator_context};
    TRY(open_library(&bound->library, failure));
    TRY(bound->library->open(driver, &index, &bound->stream, &bound->backend, failure));
    snprintf(client->device, sizeof client->device, "%.8s:%d", driver, index);
    return AKD_OK;
}

akd_status akd_connect_stream(const akd_stream_options *options, akd_client **client) {
    struct failure failure;
    struct struct_room room;
    TRY(akd_connect(&(akd_options){.size = sizeof(akd_options), .device = "local"}, client));
    akd_status status = READ_STRUCT(akd_stream_options, options, &room, &failure);
    if (status == AKD_OK)
        status = bind_client(*client, options, &failure);
    if (status != AKD_OK) {
        akd_close(*client);
        *client = NULL;
    }
    return publish(status, &failure);
}

void stream_client_close(struct stream_client *bound) {
    if (bound && bound->backend)
        bound->library->close(bound->backend);
    free(bound);
}

static akd_status check_bound(const akd_client *client, struct failure *failure) {
    TRY(check_given(client, "client", failure));
    return client->bound ? AKD_OK
                         : fail(failure, AKD_BAD_ARGUMENT,
                                "the client has no stream: make it with akd_connect_stream");
}

akd_status akd_set_stream(akd_client *client, void *stream) {
    struct failure failure;
    TRY(publish(check_bound(client, &failure), &failure));
    client->bound->stream.handle = stream;
    return AKD_OK;
}

akd_status akd_synchronize(akd_client *client) {
    struct failure failure;
    TRY(publish(check_bound(client, &failure), &failure));
    return publish(client->bound->library->synchronize(client->bound->backend, &failure), &failure);
}

static akd_status find_card(const char *driver, const void *memory, int *index,
                            struct failure *failure) {
    const struct gpu_library *library;
    TRY(check_given(driver, "driver", failure));
    TRY(check_given(index, "index", failure));
    TRY(open_library(&library, failure));
    return library->find_card(driver, memory, index, failure);
}

akd_status akd_find_card(const char *driver, const void *memory, int *index) {
    return PUBLISH(find_card, driver, memory, index);
}

/* Whether `name` is the client's card, just its driver, or `auto`. */
static bool names_own_card(const akd_client *client, const char *name) {
    size_t length = strlen(name);
    if (strcmp(name, "auto") == 0)
        return true;
    return strncmp(client->device, name, length) == 0 &&
           (client->device[length] == '\0' || client->device[length] == ':');
}

static akd_status check_for_stream(const akd_client *client, const struct call *call,
                                   akd_job **submitted, struct failure *failure) {
    if (operations[call->job.operation]->is_users_code)
        return fail(failure, AKD_NO_DEVICE,
                    "a user's code runs in a worker, and not on a caller's stream");
    if (submitted)
        return fail(
            failure, AKD_BAD_ARGUMENT,
            "a job on a stream cannot be submitted: the plain call already returns at once");
    if (call->fields->timeout != 0)
        return fail(failure, AKD_BAD_ARGUMENT, "a job on a stream takes no timeout");
    if (!names_own_card(client, call->device))
        return fail(failure, AKD_NO_DEVICE, "device is \"%s\", but the arrays are on %s",
                    call->device, client->device);
    return AKD_OK;
}

static struct strided_view view_of(const akd_array *array) {
    struct strided_view view = {.rank = array->rank};
    int64_t packed = type_size(array->type);
    for (int axis = array->rank; axis-- > 0; packed *= array->shape[axis]) {
        view.shape[axis] = array->shape[axis];
        view.strides[axis] = array->strided ? array->strides[axis] : packed;
    }
    return view;
}

akd_status stream_client_run(akd_client *client, const struct call *call, akd_job **submitted,
                             struct failure *failure) {
    TRY(check_for_stream(client, call, submitted, failure));
    struct strided_view view;
    struct stream_job job = {.job = &call->job, .host_inputs = call->host_inputs};
    if (call->scattered) {
        view = view_of(&call->fields->input);
        job.scattered = &view;
    }
    struct profile profile = {0};
    TRY(client->bound->library->enqueue(client->bound->backend, &job, &profile, failure));
    profile_export(&profile, &call->job, client->device, NULL, call->fields->profile);
    return AKD_OK;
}

akd_status stream_client_run_on_copy(akd_client *client, const struct job *job, struct extent image,
                                     struct failure *failure) {
    return client->bound->library->run_on_copy(client->bound->backend, job, image, failure);
}
