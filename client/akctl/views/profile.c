#include "profile.h"

#include <inttypes.h>
#include <string.h>

#include "report.h"
#include "snapshot.h"

static json_t *profile_json(const akd_profile *profile) {
    json_t *kernels = json_array();
    for (const akd_kernel_time *kernel = profile->kernels;
         kernel < profile->kernels + profile->kernel_count; kernel++)
        json_array_append_new(kernels,
                              json_pack("{so sI sf}", "name", json_text(kernel->name), "launches",
                                        (json_int_t)kernel->launches, "us", kernel->us));
    json_t *object =
        json_pack("{so so sf sf sf sf sI sI so}", "device", json_text(profile->device), "reason",
                  json_text(profile->reason), "queued_us", profile->queued_us, "copy_us",
                  profile->copy_us, "run_us", profile->run_us, "bytes_per_second",
                  profile->bytes_per_second, "launches", (json_int_t)profile->launches,
                  "workspace_bytes", (json_int_t)profile->workspace_bytes, "kernels", kernels);
    if (strncmp(profile->device, "sim", 3) == 0)
        json_object_set_new(object, "traffic_bytes",
                            json_integer((json_int_t)profile->traffic_bytes));
    return object;
}

void profile_print(const akd_profile *profile, bool as_json) {
    if (as_json) {
        print_json(stderr, profile_json(profile));
        return;
    }
    note("ran on %s%s%s", profile->device, *profile->reason ? ": " : "", profile->reason);
    note("queued %.0f us, copied %.0f us, ran %.0f us at %.2f GB/s, with %.1f MiB of workspace",
         profile->queued_us, profile->copy_us, profile->run_us, profile->bytes_per_second / 1e9,
         (double)profile->workspace_bytes / (1 << 20));
    for (const akd_kernel_time *kernel = profile->kernels;
         kernel < profile->kernels + profile->kernel_count; kernel++)
        note("%10.0f us  %5" PRIu64 " x %s", kernel->us, kernel->launches, kernel->name);
    if (profile->traffic_bytes)
        note("%" PRIu64 " bytes read and written in device memory", profile->traffic_bytes);
}
