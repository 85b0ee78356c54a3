/* What libakd reports, as JSON. --json prints these values, and the other views are drawn from
 * them. The caller frees each with json_decref. */
#ifndef AKCTL_SNAPSHOT_H
#define AKCTL_SNAPSHOT_H

#include <akd.h>
#include <jansson.h>

/* The fields of akd_daemon_info, with the lists "devices", "connections", "operations" and "jobs".
 * The jobs are those under way or, with `history`, the latest to have ended. */
json_t *snapshot_daemon(akd_client *client, bool history);
json_t *snapshot_devices(akd_client *client);
json_t *snapshot_arrays(akd_client *client);

/* A string of any bytes. One that is not UTF-8 is spelled as \xff. */
json_t *json_text(const char *text);
/* ASCII cannot drive a terminal, and 15 digits give back the decimal that a time was made from. */
#define JSON_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))
/* Prints one line, and frees the value. */
void print_json(FILE *stream, json_t *value);

/* Orders a list of objects by these numeric members, which end with NULL. */
void sort_list(json_t *list, const char *const keys[], bool descending);

static inline double number_in(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* "" for a member that is missing or null. */
static inline const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

#endif
