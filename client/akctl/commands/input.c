#include "input.h"

static void load_binary(struct loaded_input *input, struct akctl_session *session,
                        struct file_source *source) {
    struct binary_reader binary;
    binary_open(&binary, source, source->options);
    struct array *array = &input->array;
    *array = (struct array){binary.header.element, binary.header.shape, NULL};
    /* A wrong axis fails before the reading. */
    rows_along(&array->shape, source->options->axis);
    int64_t size = size_of(array->element.type);
    if (binary.count != UNKNOWN_LENGTH) {
        void *data = buffer_take(session, binary.count, array->element.type);
        binary_read(&binary, data, binary.count);
        array->data = data;
    } else {
        struct bytes *grown = &input->grown;
        for (int64_t count = 1; count > 0; grown->length += (size_t)(count * size))
            count = binary_read(&binary, bytes_reserve(grown, PIECE_BYTES), PIECE_BYTES / size);
        array->shape.lengths[0] = binary.next;
        array->data = grown->data;
    }
    binary_close(&binary);
}

static void load_text(struct loaded_input *input, struct file_source *source) {
    struct table *table = &input->table;
    table_open(table, source, false);
    table_read_all(table);
    input->array = column_array(table->columns);
    if (table->rules.row_cells > 1)
        input->array.shape = (struct shape){2, {table->rows, (int64_t)table->rules.row_cells}};
}

void input_load(struct loaded_input *input, struct akctl_session *session,
                struct file_source *source) {
    *input = (struct loaded_input){0};
    if (source->format == FORMAT_TEXT)
        load_text(input, source);
    else
        load_binary(input, session, source);
}

void input_release(struct loaded_input *input) {
    bytes_free(&input->grown);
    table_close(&input->table);
}
