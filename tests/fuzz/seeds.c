/* Writes each fuzzer's first inputs into a folder of its name, below the current one. */
#include <sys/stat.h>

#include "array_file.h"
#include "channel.h"
#include "files/npy.h"
#include "fuzz.h"
#include "job_message.h"
#include "suite/case.h"

#define BYTES(text) ((struct input){(const uint8_t *)(text), sizeof(text) - 1})

static void save(const char *fuzzer, struct input prefix, const void *bytes, size_t size) {
    static int number;
    char path[64];
    mkdir(fuzzer, 0777);
    snprintf(path, sizeof path, "%s/seed-%04d", fuzzer, number++);
    FILE *file = fopen(path, "w");
    REQUIRE(file && fwrite(prefix.bytes, 1, prefix.size, file) == prefix.size);
    REQUIRE(fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static void save_request(Akd__Request request, uint16_t descriptors) {
    uint8_t frame[sizeof(struct frame_header) + FRAME_MAX_REQUEST];
    request.id = 1;
    struct frame_header header = {FRAME_MAGIC, descriptors,
                                  (uint32_t)akd__request__pack(&request, frame + sizeof header)};
    memcpy(frame, &header, sizeof header);
    save("frames", descriptors ? BYTES("\3\1") : BYTES("\0\0"), frame,
         sizeof header + header.length);
}

static void save_job(const struct job *job) {
    struct job_message message;
    job_to_message(job,
                   (struct place[PLACE_COUNT]){[SLOT_INPUT] = {1, 0}, [SLOT_OFFSETS] = {1, 64}},
                   &message);
    save_request(job_request(&message.job), 0);
}

/* Jobs that once went wrong. */
static void save_past_faults(void) {
    /* Nothing bounds an empty factor's strides. */
    save_job(
        &(struct job){.operation = OPERATION_MATMUL,
                      .input[0] = {.type = AKD_F32, .outer = 1, .length = 2},
                      .extras = &(struct job_extras){8, {32, 0, 8, INT64_MAX, 1, INT64_MIN}, ""}});
}

static void save_frames(void) {
    struct test_case test;
    for (int ordinal = 0; ordinal < 200; ordinal++) {
        random_case(ordinal, &(struct suite_options){.max_length = 40}, &test);
        save_job(&test.job);
    }
    for (enum operation operation = OPERATION_USER_KERNEL; operation < OPERATION_END; operation++) {
        struct job_extras extras = {.count = JOB_MAX_NUMBERS, .text = "name"};
        for (int at = 0; at < extras.count; at++)
            extras.numbers[at] = 1;
        save_job(&(struct job){.operation = operation,
                               .input[0] = operand_vector(AKD_U8, NULL, 8),
                               .extras = &extras});
    }
    save_request(add_buffer_request(), 1);
    save_request(question_request((Akd__Question[]){QUESTION_OF_KIND(STATUS)}), 0);

    Akd__Array array = {PROTOBUF_C_MESSAGE_INIT(&akd__array__descriptor),
                        .name = "name",
                        .type = AKD_U8,
                        .n_shape = 2,
                        .shape = (int64_t[]){2, 3},
                        .label = "",
                        .device = "cuda"};
    uint8_t trailer[ARRAY_MAX_TRAILER];
    save("frames", BYTES("123456"), trailer, array_file_trailer(&array, trailer));
}

static void save_headers(void) {
    for (akd_type type = AKD_BOOL; type <= AKD_TIME; type++) {
        struct array array = {
            {type, TIME_DATE, UNIT_SECONDS, 15}, {(int)type % 4, {3, 0, 40}}, NULL};
        char header[NPY_WRITTEN_BYTES] = {0};
        save("npy", BYTES(""), header, npy_format_header(header, &array) + sizeof(uint64_t));
    }
    const char *other = "{\"shape\": (2L, 3), \"fortran_order\": True, \"descr\": \">m8[ns]\"}";
    uint8_t prefix[NPY_PREFIX_BYTES] = NPY_MAGIC "\2";
    prefix[8] = (uint8_t)strlen(other);
    save("npy", (struct input){prefix, sizeof prefix}, other, strlen(other));
}

static void save_texts(const char *fuzzer, struct input prefix, const char *const *texts) {
    for (; *texts; texts++)
        save(fuzzer, prefix, *texts, strlen(*texts));
}

static const char *const expressions[] = {
    "where(x < 0.5, a * x**2, y) + w",
    "-x // y % 3 ** -w / 1e3",
    "not x <= y != a and True or isnan(nan)",
    "(u8(x) << 0x7 | ~int(y) >> i) ^ 18446744073709551615 & uint64(a)",
    "min(abs(x), maximum(sqrt(y), floor(pi))) - ceil(e) * inf",
    "exp(log1p(f16(x))) + arctan2(bfloat16(y), tanh(w)) + pow(x, -3)",
    NULL};

static const char *const cells[] = {"-12",
                                    " +1.5e-3\r",
                                    "1,234",
                                    "18446744073709551616",
                                    "NaT",
                                    "0.000000000000000000001234",
                                    "-Infinity",
                                    "4.9e-324",
                                    "2024-02-29",
                                    "2024/01/31 23:59:59.123456789 +05:30",
                                    "1969-12-31T01:02Z",
                                    "65504\xC2\xA0",
                                    "($1,250.50)",
                                    "Feb 1, 2000 3:04 PM",
                                    "31.01.24",
                                    NULL};

static const char *const tables[] = {
    "1\n-2\n\nNA\n9223372036854775808\n3",
    "b\r\n1.5\r\n-2.25e3\r\n.5\r\n",
    "\xEF\xBB\xBFThe title\n\na;b;\xC3\x89\n(m);[s];\n1,5;2,5;3\n4;1.234;5\nTotal;3;8\n",
    "a,b\n\"x,\"\"y\"\"\n\",\"1\"\n\"z\",2\n,\n",
    "# note\na   b\t\n1  2024-01-31\r 3 2024-02-01T10:00:00.5\r",
    "1\t2\n3\t4.5\n",
    "a,b,c\r\n\"p\r\nq,1,r\",$1.50,x\r\n# pause\r\n\"Big\" Al,\"1,250\"\r\nz,NULL,\"\"\r\n",
    "a\tb\nx\t1/2/2024\n\"y\"\t1/13/2024 10:00\nx\t\nTotal for x\t2/2/2024\n",
    NULL};

int main(void) {
    save_frames();
    save_past_faults();
    save_headers();
    save("ring", BYTES("\1\x4c\xf0\x0f\x4d\2\4\x3c\0\5\3\x40\0\0\0\x0f\x10\0\0\0\1"), "", 0);
    save_texts("expression", BYTES("\13\14\5\2\0\0\0\0\0\0\0\xf0\x3f"), expressions);
    save_texts("expression", BYTES("\1\6\2\0\0\3\0\0\0\0\0\0\0"), expressions);
    save_texts("text", BYTES("\1\0\0\0\0"), cells);
    save_texts("text", BYTES("\0\0\0\0\0"), tables);
    save_texts("text", BYTES("\x10\x04\0\x0c\0"), tables);
    save_texts("text", BYTES("\x40\x15\0\0\0"), tables);
    save_texts("text", BYTES("\xfe\x22\0\0\0"), tables);
    return 0;
}
