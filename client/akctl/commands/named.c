/* The commands on named arrays. */
#include "commands.h"
#include "files/output.h"
#include "operand.h"
#include "report.h"
#include "views/listing.h"
#include "views/snapshot.h"

static const char *name_operand(const struct akctl_session *session) {
    if (!session->options.operands[0])
        die_of_usage("give the array's name");
    return session->options.operands[0];
}

static bool is_present(const struct akctl_session *session, const char *name) {
    akd_named_array found = {.size = sizeof found};
    akd_status status = akd_get(session->client, name, &found);
    check(status == AKD_NOT_FOUND ? AKD_OK : status);
    akd_free(session->client, found.array.data);
    return status == AKD_OK;
}

/* Whether it was stored. */
static bool load_and_put(struct akctl_session *session, const char *name,
                         struct file_source *source) {
    bool stored;
    akd_put_args args = {.size = sizeof args,
                         .name = name,
                         .device = session->options.device,
                         .if_absent = session->options.if_absent,
                         .stored = &stored};
    struct loaded_input input;
    input_load(&input, session, source);
    struct array array = array_for_binary(input.array);
    args.input = array_for_job(&array, source->name);
    char label[NPY_TYPE_BYTES];
    npy_format_type(label, &array.element);
    args.label = array.element.type == AKD_TIME ? label : NULL;
    check(akd_put(session->client, &args));
    input_release(&input);
    return stored;
}

void run_put(struct akctl_session *session) {
    const struct options *options = &session->options;
    const char *name = name_operand(session);
    struct file_source source;
    source_open(&source, options->operands[1], options);
    bool is_needless = options->if_absent && is_present(session, name);
    bool stored = !is_needless && load_and_put(session, name, &source);
    /* Whoever writes to a pipe would fail if it were closed early. */
    for (char unwanted[BUFSIZ]; is_needless && source_remaining(&source) < 0 &&
                                source_read(&source, unwanted, sizeof unwanted) > 0;)
        continue;
    if (options->if_absent)
        puts(stored ? "stored" : "exists");
    source_close(&source);
}

void run_get(struct akctl_session *session) {
    const char *name = name_operand(session);
    struct output_file output;
    output_open(&output, session->options.output, FORMAT_NPY, &session->options);
    struct array array = map_named_array(session, name);
    output_commit(&output, &array);
    akd_free(session->client, array.data);
}

void run_drop(struct akctl_session *session) {
    name_operand(session);
    for (char **name = session->options.operands; *name; name++)
        check_and_go_on(akd_drop(session->client, *name));
}

void run_list(struct akctl_session *session) {
    static const struct heading headings[] = {
        {"TYPE", "type", STYLE_TEXT},   {"SHAPE", "shape", STYLE_SHAPE},
        {"SIZE", "bytes", STYLE_BYTES}, {"DEVICE", "device", STYLE_TEXT},
        {"NAME", "name", STYLE_TEXT},   {0}};
    json_t *arrays = snapshot_arrays(session->client);
    if (session->options.json)
        print_json(stdout, json_incref(arrays));
    else if (json_array_size(arrays) > 0)
        listing_print(headings, arrays, SIZE_MAX);
    json_decref(arrays);
}
