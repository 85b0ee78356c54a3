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

void run_put(struct akctl_session *session) {
    const struct options *options = &session->options;
    akd_put_args args = {.size = sizeof args,
                         .name = name_operand(session),
                         .device = options->device,
                         .if_absent = options->if_absent};
    struct file_source source;
    struct loaded_input input;
    source_open(&source, options->operands[1], options);
    input_load(&input, session, &source, false);
    struct array array = array_for_binary(input.array);
    args.input = array_for_job(&array, source.name);
    char label[NPY_TYPE_BYTES];
    npy_format_type(label, &array.element);
    args.label = array.element.type == AKD_TIME ? label : NULL;
    check(akd_put(session->client, &args));
    input_release(&input);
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
