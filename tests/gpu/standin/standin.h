/* Stand-ins for libcuda, libamdhip64 and their compilers, which run kernels on `sim`. They are
 * built on the vendors' own headers, so a wrong name, type or constant in a driver shows here.
 *
 * To use one, put BUILD/standin/cuda or BUILD/standin/hip on LD_LIBRARY_PATH. Its cards pass for
 * real ones: an H100, or an MI210. These variables change them:
 *
 *   STANDIN_CARDS       how many there are; 1 by default
 *   STANDIN_CHIP        sm_90 by default, or gfx90a:sramecc+:xnack-. Also sm_75, gfx1100 and so on
 *   STANDIN_VERSION     as the library gives it: 13000 by default, or 70051831. 11040 and 50221153
 *                       are too old
 *   STANDIN_MEMORY      each card's bytes; 4 GiB by default
 *   STANDIN_EXCLUSIVE   if 1, CUDA's cards say that they admit one process at a time
 *   STANDIN_PARTITIONS  if 1, the cards have one bus address, as MIG instances do
 *   STANDIN_LAST_IS_FASTEST  if 1, CUDA lists them backwards, unless CUDA_DEVICE_ORDER is
 *                       PCI_BUS_ID
 *   STANDIN_NO_PINNING  if set, memory that the library did not allocate cannot be pinned
 *   STANDIN_BLAS_GATE   a FIFO: cuBLAS does not start until that has been opened and closed
 *   STANDIN_LOG         a file that gains a line, such as "allocate 65536", for each call that is
 *                       costly: context, allocate, stage, pin, compile, load, blas, multiply,
 * timer. And "enter N" for each process, where N is its card's place on the bus STANDIN_CONDITIONS
 * a folder that all processes share. While it has a file `full`, no device memory is free; while it
 * has `unready`, starting gives error 802. STANDIN_EXCLUSIVE is enforced by locks there
 *   STANDIN_FAULTS      a file, which may be written at any time. Each launch on a card that still
 *                       works takes its first line, if it has one, and does what that says:
 *                         lose       the kernel faults, and every later call fails with error 700
 *                         hang       the kernel never ends
 *                         hang MS    the kernel takes that long
 *                         crash      the process is killed
 *                         skip       the kernel does nothing, so a result is wrong
 *                         pass       nothing
 *
 * CUDA_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES may be lists of indices.
 * For a missing compiler, set AKD_NVRTC or AKD_HIPRTC to a path that does not exist.
 *
 * They are stricter than the real ones. Work runs as late or as early as its events allow, so a
 * missing wait gives a wrong answer; device addresses cannot be read by the host; and a call that
 * would be undefined or would stall, such as a copy from memory that is not pinned, aborts with the
 * reason.
 *
 * Streams can be captured in graphs, and standin_counts() tells a test which calls were made.
 *
 * This header is what the two vendors' fronts share. Each function that returns an int gives an
 * error code, which both vendors number alike. */
#ifndef AKD_TEST_STANDIN_H
#define AKD_TEST_STANDIN_H

#include "counts_of_calls.h"
#include "gpu/driver.h"

enum standin_error {
    STANDIN_INVALID_VALUE = 1,
    STANDIN_OUT_OF_MEMORY = 2,
    STANDIN_DEVICE_UNAVAILABLE = 46,
    STANDIN_NO_DEVICE = 100,
    STANDIN_INVALID_DEVICE = 101,
    STANDIN_INVALID_IMAGE = 200,
    STANDIN_WRONG_CHIP = 209,
    STANDIN_INVALID_HANDLE = 400,
    STANDIN_NOT_FOUND = 500,
    STANDIN_NOT_READY = 600,
    STANDIN_ILLEGAL_ADDRESS = 700,
    STANDIN_NOT_SUPPORTED = 801,
    STANDIN_SYSTEM_NOT_READY = 802
};

/* Holds the codes that the drivers tell apart to a vendor's header. */
#define STANDIN_SAME_CODES(memory, image, chip, absent, pending, address)                     \
    _Static_assert(                                                                           \
        (int)(memory) == STANDIN_OUT_OF_MEMORY && (int)(image) == STANDIN_INVALID_IMAGE &&    \
            (int)(chip) == STANDIN_WRONG_CHIP && (int)(absent) == STANDIN_NOT_FOUND &&        \
            (int)(pending) == STANDIN_NOT_READY && (int)(address) == STANDIN_ILLEGAL_ADDRESS, \
        "the vendor numbers its errors otherwise")

/* settings.c */

long long standin_number(const char *variable, long long usual);
const char *standin_text(const char *variable, const char *usual);
__attribute__((format(printf, 1, 2))) void standin_log(const char *format, ...);
/* Takes the next line of STANDIN_FAULTS. It is empty if there is none. */
void standin_take_fault(char *line, size_t size);
/* Whether STANDIN_CONDITIONS holds that file. */
bool standin_has_condition(const char *name);
/* False if another process has locked it. */
bool standin_lock_card(int place);
_Noreturn void standin_abort(const char *rule);

#define standin_require(holds, rule) ((holds) ? (void)0 : standin_abort(rule))

/* compiler.c */

struct standin_image {
    char magic[8], chip[64];
    size_t bytes;
    char module[];
};

#define STANDIN_MAGIC "standin"

struct standin_program {
    char *source;
    struct failure log;
    struct standin_image *image;
};

struct standin_program *standin_program_create(const char *source);
/* `chip_flag` starts the option that names the chip, and `exact` is the option that keeps a
 * multiply and an add apart. */
bool standin_program_compile(struct standin_program *program, int count, const char *const *options,
                             const char *chip_flag, const char *exact);
size_t standin_program_size(const struct standin_program *program);
void standin_program_destroy(struct standin_program *program);

/* card.c and streams.c. Each front defines the first two. */

const char *standin_chip(void);
/* Whether a cubin or code object for that chip runs on these cards. */
bool standin_runs(const char *chip);

struct standin_card;
struct card_kernel;
struct card_module;
struct card_stream;
struct card_event;
struct card_graph;

int card_count(int *count);
int card_check(int index);
struct gpu_traits card_traits(void);
size_t card_memory(void);
int card_address(char *text, int size, int index);
int card_uuid(char *bytes, size_t size, int index);
const char *card_explain(int code);

/* For a new context. An exclusive card is then this process's until it ends. */
int card_claim(int index);
/* Starts the card if it has not started. */
struct standin_card *card_at(int index);
/* The rest act on the calling thread's card. */
void card_enter(struct standin_card *card);
/* These two give NULL and -1 if it has none. */
struct standin_card *card_current(void);
int card_current_index(void);

int card_allocate(uint64_t *address, size_t bytes);
int card_release(uint64_t address);
int card_allocate_in_order(uint64_t *address, size_t bytes, struct card_stream *stream);
int card_release_in_order(uint64_t address, struct card_stream *stream);
/* Gives the card that holds it, or -1 for pinned memory. It fails for any other. */
int card_holding(uint64_t address, int *index);
int card_allocate_host(void **memory, size_t bytes);
int card_release_host(void *memory);
int card_pin(void *memory, size_t bytes);
int card_unpin(void *memory);

int card_load(struct card_module **module, const void *image);
int card_unload(struct card_module *module);
int card_find(struct card_kernel **kernel, struct card_module *module, const char *entry);

struct card_kernel {
    struct card_kernel *next;
    struct card_module *module;
    void *handle; /* sim's */
    uint32_t threads, shared_bytes;
    int dynamic_limit; /* for CUDA's front */
};

int card_create_stream(struct card_stream **stream, bool non_blocking);
int card_destroy_stream(struct card_stream *stream);
int card_copy(enum copy_kind kind, uint64_t to, uint64_t from, size_t bytes,
              struct card_stream *stream);
int card_fill(uint64_t to, uint8_t value, size_t bytes, struct card_stream *stream);
int card_launch(struct card_kernel *kernel, const unsigned blocks[3], const unsigned threads[3],
                struct card_stream *stream, void **arguments);

int card_synchronize(struct card_stream *stream);

int card_is_capturing(struct card_stream *stream, bool *is_capturing);
int card_begin_capture(struct card_stream *stream);
int card_end_capture(struct card_stream *stream, struct card_graph **graph);
int card_launch_graph(const struct card_graph *graph, struct card_stream *stream);
int card_destroy_graph(struct card_graph *graph);

int card_create_event(struct card_event **event, bool timed);
int card_destroy_event(struct card_event *event);
int card_record(struct card_event *event, struct card_stream *stream);
int card_follow(struct card_stream *stream, struct card_event *event);
int card_query(struct card_event *event);
int card_elapsed(float *ms, struct card_event *earlier, struct card_event *later);

#endif
