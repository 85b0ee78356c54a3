#include "formats.h"

#include <stdlib.h>
#include <string.h>

#include "element_types.h"

/* A timestamp's format goes on, with its zone. */
static const struct arrow_format known[] = {
    {"n", LAYOUT_NULLS, MEANS_NUMBER, AKD_F64, 8, 0},
    {"b", LAYOUT_BITS, MEANS_NUMBER, AKD_BOOL, 1, 0},
    {"c", LAYOUT_FIXED, MEANS_NUMBER, AKD_I8, 1, 0},
    {"C", LAYOUT_FIXED, MEANS_NUMBER, AKD_U8, 1, 0},
    {"s", LAYOUT_FIXED, MEANS_NUMBER, AKD_I16, 2, 0},
    {"S", LAYOUT_FIXED, MEANS_NUMBER, AKD_U16, 2, 0},
    {"i", LAYOUT_FIXED, MEANS_NUMBER, AKD_I32, 4, 0},
    {"I", LAYOUT_FIXED, MEANS_NUMBER, AKD_U32, 4, 0},
    {"l", LAYOUT_FIXED, MEANS_NUMBER, AKD_I64, 8, 0},
    {"L", LAYOUT_FIXED, MEANS_NUMBER, AKD_U64, 8, 0},
    {"e", LAYOUT_FIXED, MEANS_NUMBER, AKD_F16, 2, 0},
    {"f", LAYOUT_FIXED, MEANS_NUMBER, AKD_F32, 4, 0},
    {"g", LAYOUT_FIXED, MEANS_NUMBER, AKD_F64, 8, 0},
    {"u", LAYOUT_OFFSETS, MEANS_TEXT, 0, 4, 0},
    {"z", LAYOUT_OFFSETS, MEANS_TEXT, 0, 4, 0},
    {"U", LAYOUT_LARGE_OFFSETS, MEANS_TEXT, 0, 8, 0},
    {"Z", LAYOUT_LARGE_OFFSETS, MEANS_TEXT, 0, 8, 0},
    {"vu", LAYOUT_VIEWS, MEANS_TEXT, 0, 16, 0},
    {"vz", LAYOUT_VIEWS, MEANS_TEXT, 0, 16, 0},
    {"tdD", LAYOUT_FIXED, MEANS_TIME, AKD_I32, 4, 0},
    {"tts", LAYOUT_FIXED, MEANS_TIME, AKD_I32, 4, 0},
    {"ttm", LAYOUT_FIXED, MEANS_TIME, AKD_I32, 4, 0},
    {"tiM", LAYOUT_FIXED, MEANS_TIME, AKD_I32, 4, 0},
    {"tdm", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"ttu", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"ttn", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"tDs", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"tDm", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"tDu", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"tDn", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"tss:", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"tsm:", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"tsu:", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"tsn:", LAYOUT_FIXED, MEANS_TIME, AKD_I64, 8, 0},
    {"_pli128", LAYOUT_FIXED, MEANS_DECIMAL, AKD_I64, 16, 0}, /* Polars' Int128 */
};

/* Extension types whose storage orders as their values do. */
static const char *const plain_extensions[] = {"arrow.uuid", "arrow.json", "pandas.period"};

static bool read_decimal(const char *text, struct arrow_format *format) {
    enum {
        LARGEST_SCALE = 300 /* whose power of ten is a double */
    };
    char *end;
    if (strtol(text, &end, 10) <= 0 || *end != ',')
        return false;
    long scale = strtol(end + 1, &end, 10), bits = *end == ',' ? strtol(end + 1, &end, 10) : 128;
    *format = (struct arrow_format){.layout = LAYOUT_FIXED,
                                    .meaning = MEANS_DECIMAL,
                                    .type = bits == 32 ? AKD_I32 : AKD_I64,
                                    .size = bits / 8,
                                    .scale = (int)scale};
    return !*end && scale >= -LARGEST_SCALE && scale <= LARGEST_SCALE &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

static bool read_fixed_binary(const char *text, struct arrow_format *format) {
    char *end;
    *format = (struct arrow_format){
        .layout = LAYOUT_FIXED, .meaning = MEANS_TEXT, .size = strtol(text, &end, 10)};
    return end > text && !*end && format->size >= 0 && format->size <= INT32_MAX;
}

static bool find_format(const char *text, struct arrow_format *format) {
    if (strncmp(text, "d:", 2) == 0)
        return read_decimal(text + 2, format);
    if (strncmp(text, "w:", 2) == 0)
        return read_fixed_binary(text + 2, format);
    for (size_t at = 0; at < sizeof known / sizeof *known; at++) {
        if (*text == *known[at].text && strncmp(text, known[at].text, *text == 't' ? 4 : 8) == 0) {
            *format = known[at];
            return true;
        }
    }
    return false;
}

/* Metadata is a count of pairs, and then each key and value after its length. */
struct metadata_item {
    const char *text;
    int32_t size;
};

static struct metadata_item next_item(const char **cursor) {
    struct metadata_item item = {.text = *cursor + sizeof item.size};
    memcpy(&item.size, *cursor, sizeof item.size);
    item.size = item.size < 0 ? 0 : item.size;
    *cursor = item.text + item.size;
    return item;
}

static bool item_is(struct metadata_item item, const char *text) {
    return (size_t)item.size == strlen(text) && memcmp(item.text, text, strlen(text)) == 0;
}

static akd_status read_extension(const char *metadata, const char *label,
                                 struct arrow_format *format, struct failure *failure) {
    int32_t pairs;
    memcpy(&pairs, metadata, sizeof pairs);
    for (const char *cursor = metadata + sizeof pairs; pairs > 0; pairs--) {
        struct metadata_item key = next_item(&cursor), name = next_item(&cursor);
        if (!item_is(key, "ARROW:extension:name"))
            continue;
        for (size_t at = 0; at < sizeof plain_extensions / sizeof *plain_extensions; at++)
            if (item_is(name, plain_extensions[at]))
                return AKD_OK;
        if (!item_is(name, "arrow.bool8") || format->type != AKD_I8)
            return fail(failure, AKD_BAD_TYPE,
                        "%s has the extension type %.*s, whose meaning akd does not know: pass its "
                        "storage, if that is what you mean",
                        label, name.size, name.text);
        format->type = AKD_BOOL;
    }
    return AKD_OK;
}

akd_status format_read(const struct ArrowSchema *schema, const char *label,
                       struct arrow_format *format, struct failure *failure) {
    const char *text = schema->format;
    if (!text)
        return fail(failure, AKD_BAD_ARGUMENT, "%s has a schema with no format", label);
    if (*text == '+')
        return fail(failure, AKD_BAD_TYPE,
                    "%s has the nested type \"%s\", but akd takes only flat columns", label, text);
    if (strncmp(text, "ti", 2) == 0 && text[2] != 'M')
        return fail(failure, AKD_BAD_TYPE,
                    "%s has calendar intervals, which have no one order: cast them to durations",
                    label);
    if (!find_format(text, format))
        return fail(failure, AKD_BAD_TYPE, "%s has the format \"%s\", which akd does not know",
                    label, text);
    format->text = text;
    return schema->metadata ? read_extension(schema->metadata, label, format, failure) : AKD_OK;
}

bool formats_agree(const struct arrow_format *one, const struct arrow_format *other) {
    if (one->layout == LAYOUT_NULLS || other->layout == LAYOUT_NULLS)
        return true;
    if (one->meaning != other->meaning)
        return false;
    if (one->meaning == MEANS_TIME)
        return strcmp(one->text, other->text) == 0;
    return one->meaning == MEANS_TEXT ||
           (one->type == other->type && one->size == other->size && one->scale == other->scale);
}
