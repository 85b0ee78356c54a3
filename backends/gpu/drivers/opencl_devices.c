#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/drivers/library.h"
#include "gpu/drivers/opencl.h"

enum {
    MAX_PLATFORMS = 16,
    TEXT_SIZE = 128,
    EXTENSIONS_SIZE = 16384,
    /* No kernel gains from more, and PoCL offers a whole cache's worth. */
    MOST_THREADS = 1024,
    MOST_SHARED_BYTES = 64 << 10
};

struct opencl_functions cl;

static akd_status load_library(struct failure *failure) {
    static const struct symbol symbols[] = {
#define X(name) {"cl" #name, offsetof(struct opencl_functions, name)},
        OPENCL_FUNCTIONS(X){0}
#undef X
    };
    void *library;
    if (library_open("libOpenCL.so.1", &library, failure) != AKD_OK ||
        library_bind(library, symbols, &cl, failure) != AKD_OK)
        return fail(failure, AKD_NO_DEVICE,
                    "no OpenCL 1.2 loader (%s): install ocl-icd-libopencl1 and the card's OpenCL "
                    "driver",
                    failure->message);
    return AKD_OK;
}

/* For any unsigned answer of up to 64 bits, on a little-endian host. 0 if there is none. */
static uint64_t number(cl_device_id id, cl_device_info what) {
    uint64_t value = 0;
    return cl.GetDeviceInfo(id, what, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

/* Oclgrind claims every type, and Intel's emulator of an FPGA is an accelerator. */
static bool is_emulated(cl_device_id id) {
    uint64_t type = number(id, CL_DEVICE_TYPE);
    return type & CL_DEVICE_TYPE_CPU || !(type & CL_DEVICE_TYPE_GPU);
}

/* Real devices come first, so that `opencl` is one wherever there is one. */
static akd_status list_devices(cl_device_id ids[GPU_MAX_DEVICES], int *count,
                               struct failure *failure) {
    TRY(load_library(failure));
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count;
    if (cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        platform_count = 0;
    *count = 0;
    for (int emulated = 0; emulated <= 1; emulated++) {
        for (cl_uint platform = 0; platform < platform_count && platform < MAX_PLATFORMS;
             platform++) {
            cl_device_id own[GPU_MAX_DEVICES];
            cl_uint found;
            if (cl.GetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, GPU_MAX_DEVICES, own,
                                &found) != CL_SUCCESS)
                continue;
            for (cl_uint at = 0; at < found && at < GPU_MAX_DEVICES; at++)
                if (is_emulated(own[at]) == emulated && *count < GPU_MAX_DEVICES)
                    ids[(*count)++] = own[at];
        }
    }
    if (*count == 0)
        return fail(failure, AKD_NO_DEVICE,
                    "no OpenCL device: install the card's OpenCL driver (intel-opencl-icd, say), "
                    "or pocl-opencl-icd to run on the CPU");
    return AKD_OK;
}

static const char *text(cl_device_id id, cl_device_info what, char *space, size_t size) {
    return cl.GetDeviceInfo(id, what, size, space, NULL) == CL_SUCCESS ? space : "";
}

static bool lists(const char *extensions, const char *name) {
    size_t length = strlen(name);
    for (const char *at = extensions; (at = strstr(at, name)); at += length)
        if (at[length] == ' ' || at[length] == '\0')
            return true;
    return false;
}

static bool is_opencl_3(const char *version) {
    return strncmp(version, "OpenCL 3", strlen("OpenCL 3")) == 0;
}

/* -w, because some compilers print their warnings on the process's standard error. The dialect has
 * variadic macros, which NVIDIA's compiler takes only in OpenCL C 3.0. */
void opencl_build_options(const char *version, bool rounds_f32, char options[OPENCL_OPTIONS_SIZE]) {
    snprintf(options, OPENCL_OPTIONS_SIZE, "-w -cl-std=CL%s%s",
             is_opencl_3(version) ? "3.0" : "1.2",
             rounds_f32 ? " -cl-fp32-correctly-rounded-divide-sqrt -DROUNDS_F32_DIVISION" : "");
}

/* Warps need sub-groups of a size that the kernel chooses, with ballots and shuffles.
 * $AKD_OPENCL_WARP picks the size, or with 0 none. PoCL has any size, but lists none. */
static int find_warp_width(cl_device_id id, const char *extensions, const char *version) {
    if (!is_opencl_3(version) || !lists(extensions, "cl_intel_required_subgroup_size") ||
        !lists(extensions, "cl_khr_subgroup_ballot") ||
        !lists(extensions, "cl_khr_subgroup_shuffle"))
        return 0;
    const char *chosen = secure_getenv("AKD_OPENCL_WARP");
    size_t sizes[16] = {0};
    if (chosen)
        sizes[0] = strtoul(chosen, NULL, 10);
    else
        cl.GetDeviceInfo(id, CL_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, NULL);
    for (size_t width = 32; width <= 64; width *= 2)
        for (size_t at = 0; at < sizeof sizes / sizeof *sizes; at++)
            if (sizes[at] == width)
                return (int)width;
    return 0;
}

static void find_bus_address(cl_device_id id, const char *extensions, struct gpu_info *info) {
    /* NVIDIA's queries, which are in no header of Khronos's. */
    enum {
        PCI_BUS_ID_NV = 0x4008,
        PCI_SLOT_ID_NV = 0x4009,
        PCI_DOMAIN_ID_NV = 0x400a
    };
    /* Domain, bus, device and function, as cl_khr_pci_bus_info has them. */
    cl_uint place[4] = {0};
    /* A cl_device_topology_amd: a type of 1, and bus, device and function in its last bytes. */
    uint8_t topology[24] = {0};
    if (lists(extensions, "cl_khr_pci_bus_info")) {
        if (cl.GetDeviceInfo(id, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof place, place, NULL) !=
            CL_SUCCESS)
            return;
    } else if (lists(extensions, "cl_nv_device_attribute_query")) {
        place[0] = (cl_uint)number(id, PCI_DOMAIN_ID_NV);
        place[1] = (cl_uint)number(id, PCI_BUS_ID_NV);
        place[2] = (cl_uint)number(id, PCI_SLOT_ID_NV) >> 3;
    } else if (lists(extensions, "cl_amd_device_attribute_query") &&
               cl.GetDeviceInfo(id, CL_DEVICE_TOPOLOGY_AMD, sizeof topology, topology, NULL) ==
                   CL_SUCCESS &&
               topology[0] == 1) {
        for (int part = 1; part < 4; part++)
            place[part] = topology[20 + part];
    } else {
        return;
    }
    snprintf(info->bus_address, sizeof info->bus_address, "%04x:%02x:%02x", place[0] & 0xffff,
             place[1] & 0xff, place[2] & 0xff);
}

static const char *find_problem(const struct opencl_device *opencl, const char *version) {
    const struct gpu_traits *traits = &opencl->device.info.traits;
    if (strncmp(version, "OpenCL 1.2", strlen("OpenCL 1.2")) < 0)
        return "its driver is older than OpenCL 1.2: install a newer one";
    if (!number(opencl->id, CL_DEVICE_AVAILABLE))
        return "its driver reports it as not available";
    if (!number(opencl->id, CL_DEVICE_COMPILER_AVAILABLE))
        return "its driver has no compiler: install the vendor's full OpenCL package";
    if (!number(opencl->id, CL_DEVICE_ENDIAN_LITTLE))
        return "it is big-endian";
    if (traits->max_threads < GPU_LEAST_THREADS || traits->shared_bytes < GPU_LEAST_SHARED_BYTES)
        return "it has fewer than 256 work-items or 32 KB of local memory for a work-group";
    return "";
}

static int at_most(uint64_t value, int most) {
    return value < (uint64_t)most ? (int)value : most;
}

static void describe(cl_device_id id, struct opencl_device *opencl) {
    char extension_space[EXTENSIONS_SIZE], version_space[2 * TEXT_SIZE], space[2 * TEXT_SIZE];
    const char *extensions = text(id, CL_DEVICE_EXTENSIONS, extension_space, EXTENSIONS_SIZE);
    const char *version = text(id, CL_DEVICE_VERSION, version_space, sizeof version_space);
    uint64_t f32_abilities = number(id, CL_DEVICE_SINGLE_FP_CONFIG);
    *opencl = (struct opencl_device){.id = id};
    struct gpu_device *device = &opencl->device;
    device->driver = &opencl_driver;
    device->info.traits = (struct gpu_traits){
        .warp_width = find_warp_width(id, extensions, version),
        .has_f64 = lists(extensions, "cl_khr_fp64"),
        .has_atomics_64 = lists(extensions, "cl_khr_int64_base_atomics") &&
                          lists(extensions, "cl_khr_int64_extended_atomics"),
        .flushes_f32 = !(f32_abilities & CL_FP_DENORM),
        .multiprocessors = (int)number(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .max_threads = at_most(number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE), MOST_THREADS),
        .shared_bytes = at_most(number(id, CL_DEVICE_LOCAL_MEM_SIZE), MOST_SHARED_BYTES),
        .largest_allocation = (int64_t)number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
    };
    opencl_build_options(version, f32_abilities & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
                         opencl->options);
    /* To give a binary, PoCL compiles every kernel once more. It has a cache of its own. */
    opencl->keeps_binaries = !strcasestr(version, "pocl");

    struct gpu_info *info = &device->info;
    snprintf(info->name, sizeof info->name, "%.127s",
             text(id, CL_DEVICE_NAME, space, sizeof space));
    snprintf(info->problem, sizeof info->problem, "%s", find_problem(opencl, version));
    info->emulated = is_emulated(id);
    info->memory_bytes = number(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    find_bus_address(id, extensions, info);
    snprintf(device->target, sizeof device->target, "%s; %.120s; %.120s; %s", info->name, version,
             text(id, CL_DRIVER_VERSION, space, sizeof space), opencl->options);
}

akd_status opencl_discover(struct gpu_info devices[GPU_MAX_DEVICES], int *count,
                           struct failure *failure) {
    cl_device_id ids[GPU_MAX_DEVICES];
    TRY(list_devices(ids, count, failure));
    for (int index = 0; index < *count; index++) {
        struct opencl_device opencl;
        describe(ids[index], &opencl);
        devices[index] = opencl.device.info;
    }
    return AKD_OK;
}

akd_status opencl_describe(int index, struct opencl_device *opencl, struct failure *failure) {
    cl_device_id ids[GPU_MAX_DEVICES];
    int count;
    TRY(list_devices(ids, &count, failure));
    if (index < 0 || index >= count)
        return fail(failure, AKD_NO_DEVICE, "there is no opencl:%d: the last is opencl:%d", index,
                    count - 1);
    describe(ids[index], opencl);
    if (*opencl->device.info.problem)
        return fail(failure, AKD_NO_DEVICE, "opencl:%d is unusable: %s", index,
                    opencl->device.info.problem);
    return AKD_OK;
}
