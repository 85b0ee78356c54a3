/* The run-time compilers, NVRTC and hiprtc, whose calls differ only in name. Neither comes with a
 * card's driver, and neither needs a card. $AKD_NVRTC and $AKD_HIPRTC name the file to use, in
 * place of a search. */
#ifndef AKD_GPU_RTC_H
#define AKD_GPU_RTC_H

#include "gpu/driver.h"

enum {
    OLDEST_CUDA = 12,
    RTC_MAX_OPTIONS = 4
};

/* A compiler, set up for one chip. */
struct rtc {
    struct rtc_calls {
        int (*create)(void **program, const char *source, const char *name, int header_count,
                      const char *const *headers, const char *const *header_names);
        int (*compile)(void *program, int option_count, const char *const *options);
        int (*log_size)(void *program, size_t *bytes);
        int (*log)(void *program, char *log);
        int (*binary_size)(void *program, size_t *bytes);
        int (*binary)(void *program, char *binary);
        int (*destroy)(void **program);
        const char *(*error_string)(int code);
    } calls;
    char version[32];
    char chip_option[96];
    const char *options[RTC_MAX_OPTIONS]; /* the others, up to a NULL */
};

/* An NVRTC for a card of that capability, such as 90, whose driver runs CUDA `cuda_major`. */
akd_status nvrtc_open(int cuda_major, int capability, struct rtc *rtc, struct failure *failure);

/* The hiprtc of that version of ROCm, for a chip such as "gfx90a:sramecc+:xnack-". `runtime` is the
 * open HIP library to look beside and in, or NULL. */
akd_status hiprtc_open(void *runtime, int major, int minor, const char *chip, struct rtc *rtc,
                       struct failure *failure);

/* A device's `target`. */
void rtc_describe(const struct rtc *rtc, char *text, size_t size);

/* Machine code, since a driver refuses PTX that is newer than itself. `log` may be NULL; otherwise
 * it is given what the compiler printed, to free. */
akd_status rtc_compile(const struct rtc *rtc, const char *source, struct binary *binary, char **log,
                       struct failure *failure);

#endif
