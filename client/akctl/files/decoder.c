#include "decoder.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "report.h"

enum {
    BUFFER_BYTES = 128 << 10, /* what zlib's manual advises */
    GZIP_WINDOW_BITS = 16 + MAX_WBITS
};

struct decoder_buffer {
    char *next;
    size_t left;
    char bytes[BUFFER_BYTES];
};

struct stream_decoder {
    enum stream_encoding encoding;
    const char *name;
    struct encoded_input input;
    z_stream zlib;
    bool is_in_member; /* a gzip file may be several, end to end */
    iconv_t converter;
    struct decoder_buffer encoded, decoded;
};

struct stream_decoder *decoder_open(enum stream_encoding encoding, const char *name,
                                    struct encoded_input input) {
    struct stream_decoder *decoder = allocated(calloc(1, sizeof *decoder));
    decoder->encoding = encoding;
    decoder->name = name;
    decoder->input = input;
    decoder->encoded.next = decoder->encoded.bytes;
    if (encoding == ENCODING_GZIP && inflateInit2(&decoder->zlib, GZIP_WINDOW_BITS) != Z_OK)
        allocated(NULL);
    if (encoding == ENCODING_UTF16 &&
        (intptr_t)(decoder->converter = iconv_open("UTF-8", "UTF-16")) == -1)
        die("%s is UTF-16, which this system's iconv lacks: save it as UTF-8", name);
    return decoder;
}

/* These two decode what they can of `encoded`, and give the end of their output. */

static char *expand(struct stream_decoder *decoder) {
    struct decoder_buffer *encoded = &decoder->encoded;
    z_stream *zlib = &decoder->zlib;
    /* Zeros may pad the file to a whole block. */
    for (; !decoder->is_in_member && encoded->left > 0 && !*encoded->next; encoded->left--)
        encoded->next++;
    decoder->is_in_member |= encoded->left > 0;
    zlib->next_in = (Bytef *)encoded->next;
    zlib->avail_in = (uInt)encoded->left;
    zlib->next_out = (Bytef *)decoder->decoded.bytes;
    zlib->avail_out = BUFFER_BYTES;
    int status = inflate(zlib, Z_NO_FLUSH);
    if (status == Z_STREAM_END) {
        decoder->is_in_member = false;
        status = inflateReset(zlib);
    }
    if (status != Z_OK && status != Z_BUF_ERROR)
        die("%s is damaged gzip: %s", decoder->name, zlib->msg ? zlib->msg : zError(status));
    encoded->next = (char *)zlib->next_in;
    encoded->left = zlib->avail_in;
    return (char *)zlib->next_out;
}

static char *convert(struct stream_decoder *decoder) {
    char *end = decoder->decoded.bytes;
    if (iconv(decoder->converter, &decoder->encoded.next, &decoder->encoded.left, &end,
              &(size_t){BUFFER_BYTES}) == (size_t)-1 &&
        errno == EILSEQ)
        die("%s starts as UTF-16, but does not go on so", decoder->name);
    return end;
}

/* False at the input's end. */
static bool refill(struct stream_decoder *decoder) {
    struct decoder_buffer *encoded = &decoder->encoded;
    encoded->next = memmove(encoded->bytes, encoded->next, encoded->left);
    size_t count = decoder->input.read(decoder->input.context, encoded->next + encoded->left,
                                       BUFFER_BYTES - encoded->left);
    encoded->left += count;
    if (count == 0 && (encoded->left > 0 || decoder->is_in_member))
        die("%s is truncated", decoder->name);
    return count > 0;
}

size_t decoder_read(struct stream_decoder *decoder, char *destination, size_t length) {
    struct decoder_buffer *decoded = &decoder->decoded;
    while (decoded->left == 0) {
        size_t waiting = decoder->encoded.left;
        char *end = decoder->encoding == ENCODING_GZIP ? expand(decoder) : convert(decoder);
        decoded->next = decoded->bytes;
        decoded->left = (size_t)(end - decoded->bytes);
        if (decoded->left == 0 && decoder->encoded.left == waiting && !refill(decoder))
            return 0;
    }
    length = length < decoded->left ? length : decoded->left;
    memcpy(destination, decoded->next, length);
    decoded->next += length;
    decoded->left -= length;
    return length;
}

void decoder_close(struct stream_decoder *decoder) {
    if (!decoder)
        return;
    if (decoder->encoding == ENCODING_GZIP)
        inflateEnd(&decoder->zlib);
    else
        iconv_close(decoder->converter);
    decoder->input.close(decoder->input.context);
    free(decoder);
}
