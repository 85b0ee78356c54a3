/* Named arrays: making the sealed file that the daemon keeps, and mapping one that it hands back.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "array_file.h"
#include "arrays.h"
#include "job_check.h"
#include "last_error.h"
#include "pages.h"
#include "questions.h"
#include "residence.h"
#include "structs.h"

static akd_status write_file(akd_client *client, int descriptor, const akd_array *input,
                             struct job *job, const uint8_t *trailer, size_t trailer_bytes,
                             struct failure *failure) {
    size_t element_bytes = (size_t)(job_elements(job) * type_size(job->input->type));
    size_t bytes = element_bytes + trailer_bytes;
    /* A file cannot be sealed while a child has a writable mapping, and fork() takes this lock. */
    session_lock(&client->session);
    char *file = pages_map(descriptor, bytes, true);
    if (file)
        madvise(file, bytes, MADV_DONTFORK);
    session_unlock(&client->session);
    if (!file)
        return fail_errno(failure, "cannot map an array of %zu bytes", bytes);
    pages_make_huge(file, bytes);
    if (element_bytes)
        array_gather(input, file, job);
    memcpy(file + element_bytes, trailer, trailer_bytes);
    munmap(file, bytes);
    if (fcntl(descriptor, F_ADD_SEALS, F_SEAL_WRITE) != 0)
        return fail_errno(failure, "cannot seal an array");
    return AKD_OK;
}

static akd_status check_presence(akd_client *client, const char *name, bool *is_present,
                                 struct failure *failure) {
    Akd__Question question = QUESTION_OF_KIND(GET);
    question.get = (char *)name;
    akd_status status = ask(client, true, question, -1, NULL, failure);
    *is_present = status == AKD_OK;
    return status == AKD_NOT_FOUND ? AKD_OK : status;
}

/* Another process may have taken the name while this one copied, so the daemon has the last word.
 */
static akd_status send_file(akd_client *client, int descriptor, const akd_put_args *args,
                            struct failure *failure) {
    Akd__Put how = AKD__PUT__INIT;
    how.has_if_absent = how.if_absent = args->if_absent;
    Akd__Question question = QUESTION_OF_KIND(PUT);
    question.put = &how;
    struct daemon_answer answer;
    TRY(ask(client, true, question, descriptor, &answer, failure));
    if (args->stored)
        *args->stored = !(answer.content && answer.content->was_present);
    answer_free(&answer);
    return AKD_OK;
}

static akd_status put(akd_client *client, const akd_put_args *args, struct failure *failure) {
    TRY(check_given(client, "client", failure));
    struct struct_room room;
    TRY(READ_STRUCT(akd_put_args, args, &room, failure));
    if (args->stored)
        *args->stored = false;
    const akd_array *input = &args->input;
    struct job job = {0};
    bool scattered;
    TRY(array_to_job(input, &(akd_rows){0}, &job, &scattered, failure));
    char device[DEVICE_NAME_SIZE];
    TRY(residence_check_device(client, args->device, device, failure));
    Akd__Array array = AKD__ARRAY__INIT;
    array.name = (char *)args->name;
    array.type = input->type;
    array.n_shape = (size_t)input->rank;
    array.shape = (int64_t *)input->shape;
    array.label = args->label ? (char *)args->label : "";
    array.device = device;
    uint64_t bytes;
    TRY(array_file_measure(&array, &bytes, failure));
    if (bytes)
        TRY(check_given(input->data, "input", failure));
    TRY(shared_memory_check_size(&client->memory, bytes, failure));
    bool is_present = false;
    if (args->if_absent)
        TRY(check_presence(client, args->name, &is_present, failure));
    if (is_present)
        return AKD_OK;
    TRY(residence_fetch(client, input->data, failure));

    uint8_t trailer[ARRAY_MAX_TRAILER];
    size_t trailer_bytes = array_file_trailer(&array, trailer);
    int descriptor = pages_open_memfd(bytes + trailer_bytes);
    if (descriptor < 0)
        return fail_errno(failure, "cannot make an array of %ju bytes", (uintmax_t)bytes);
    akd_status status =
        write_file(client, descriptor, input, &job, trailer, trailer_bytes, failure);
    if (status == AKD_OK)
        status = send_file(client, descriptor, args, failure);
    close(descriptor);
    return status;
}

akd_status akd_put(akd_client *client, const akd_put_args *args) {
    return PUBLISH(put, client, args);
}

static akd_named_array named_array_of(const Akd__Array *array, const void *data) {
    akd_named_array named = {.size = sizeof named,
                             .array = {.data = data, .type = (akd_type)array->type}};
    for (; named.array.rank < AKD_MAX_RANK && (size_t)named.array.rank < array->n_shape;
         named.array.rank++)
        named.array.shape[named.array.rank] = array->shape[named.array.rank];
    snprintf(named.name, sizeof named.name, "%s", array->name);
    snprintf(named.device, sizeof named.device, "%s", array->device);
    snprintf(named.label, sizeof named.label, "%s", array->label);
    return named;
}

struct wanted_device {
    const char *name;
    bool is_usable;
};

static void note_device(const akd_device_info *device, void *context) {
    struct wanted_device *wanted = context;
    wanted->is_usable |= strcmp(device->id, wanted->name) == 0 && !device->problem;
}

/* The process that put the array may have had more cards than this one has. */
static void forget_hidden_device(akd_client *client, akd_named_array *found) {
    session_lock(&client->session);
    bool may_be_hidden = variables_pick_cards(&client->session.dialer.variables);
    session_unlock(&client->session);
    struct wanted_device wanted = {found->device, false};
    if (found->device[0] && may_be_hidden && akd_devices(client, note_device, &wanted) == AKD_OK &&
        !wanted.is_usable)
        found->device[0] = '\0';
}

/* Takes the descriptor if it succeeds. */
static akd_status map_file(akd_client *client, int descriptor, akd_named_array *found,
                           struct failure *failure) {
    struct stat file;
    char *start =
        fstat(descriptor, &file) == 0 ? pages_map(descriptor, (size_t)file.st_size, false) : NULL;
    if (!start)
        return fail_errno(failure, "cannot map the array");
    struct extent whole = {start, (size_t)file.st_size};
    Akd__Array *array;
    akd_status status = array_file_describe(start, whole.bytes, &array, failure);
    if (status == AKD_OK) {
        akd_named_array named = named_array_of(array, start);
        WRITE_STRUCT(found, &named);
        akd__array__free_unpacked(array, NULL);
        forget_hidden_device(client, found);
        session_lock(&client->session);
        status = shared_memory_adopt(&client->memory, descriptor, whole, found->device,
                                     &found->array.data, failure);
        session_unlock(&client->session);
    }
    if (status != AKD_OK)
        munmap(start, whole.bytes);
    return status;
}

struct other_daemon {
    struct sockaddr_un own;
    char socket[sizeof(struct sockaddr_un)];
};

static void note_other_daemon(const char *socket, int64_t pid, void *context) {
    (void)pid;
    struct other_daemon *other = context;
    if (strcmp(socket, other->own.sun_path) != 0)
        snprintf(other->socket, sizeof other->socket, "%s", socket);
}

/* Says where else the user's arrays may be. */
static akd_status explain_absence(akd_client *client, struct failure *failure) {
    session_lock(&client->session);
    const struct dialer *dialer = &client->session.dialer;
    struct other_daemon other = {.own = dialer->address};
    bool is_named = dialer->named, is_own = dialer->kind == DAEMON_OWN;
    session_unlock(&client->session);
    if (is_own && batch_job())
        failure_set(failure, AKD_NOT_FOUND,
                    "%s in batch job %s, which has names of its own since its akd ends with it",
                    failure->message, batch_job());
    if (!is_named)
        akd_own_daemons(note_other_daemon, &other);
    if (other.socket[0])
        failure_set(failure, AKD_NOT_FOUND,
                    "%s; your akd at %s keeps other names, as each batch job's and each version's "
                    "does: set AKD_SOCKET to use it",
                    failure->message, other.socket);
    return AKD_NOT_FOUND;
}

static akd_status ask_by_name(akd_client *client, Akd__Question question, const char *name,
                              struct daemon_answer *answer, struct failure *failure) {
    TRY(array_file_check_name(name, failure));
    question.get = (char *)name; /* the kinds share a union */
    akd_status status = ask(client, true, question, -1, answer, failure);
    return status == AKD_NOT_FOUND ? explain_absence(client, failure) : status;
}

static akd_status get(akd_client *client, const char *name, akd_named_array *found,
                      struct failure *failure) {
    TRY(CHECK_STRUCT(akd_named_array, found, failure));
    struct daemon_answer answer;
    TRY(ask_by_name(client, QUESTION_OF_KIND(GET), name, &answer, failure));
    akd_status status = map_file(client, answer.descriptor, found, failure);
    if (status == AKD_OK)
        answer.descriptor = -1;
    answer_free(&answer);
    return status;
}

akd_status akd_get(akd_client *client, const char *name, akd_named_array *found) {
    return PUBLISH(get, client, name, found);
}

akd_status akd_drop(akd_client *client, const char *name) {
    return PUBLISH(ask_by_name, client, QUESTION_OF_KIND(DROP), name, NULL);
}

static akd_status list(akd_client *client, void (*visit)(const akd_named_array *, void *),
                       void *context, struct failure *failure) {
    if (!visit)
        return fail(failure, AKD_BAD_ARGUMENT, "`visit` is NULL");
    struct daemon_answer answer;
    TRY(ask(client, true, QUESTION_OF_KIND(LIST_ARRAYS), -1, &answer, failure));
    for (size_t at = 0; answer.content && at < answer.content->n_arrays; at++) {
        akd_named_array named = named_array_of(answer.content->arrays[at], NULL);
        visit(&named, context);
    }
    answer_free(&answer);
    return AKD_OK;
}

akd_status akd_list(akd_client *client, void (*visit)(const akd_named_array *array, void *context),
                    void *context) {
    return PUBLISH(list, client, visit, context);
}
