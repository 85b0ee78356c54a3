/* Undoes gzip, with zlib, or UTF-16, with iconv, as a stream. It dies of damaged input. */
#ifndef AKCTL_DECODER_H
#define AKCTL_DECODER_H

#include <stddef.h>

enum stream_encoding {
    ENCODING_GZIP,
    ENCODING_UTF16 /* with a byte-order mark */
};

struct encoded_input {
    size_t (*read)(void *context, char *destination, size_t length); /* short only at the end */
    void (*close)(void *context);
    void *context;
};

struct stream_decoder;

/* `name` is for messages. */
struct stream_decoder *decoder_open(enum stream_encoding encoding, const char *name,
                                    struct encoded_input input);
/* Gives some bytes, or 0 at the end. */
size_t decoder_read(struct stream_decoder *decoder, char *destination, size_t length);
/* Closes its input too. Takes NULL. */
void decoder_close(struct stream_decoder *decoder);

#endif
