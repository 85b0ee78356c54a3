#include "binaries.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pages.h"

/* The bytes of the symbol that is an entry's name and a suffix. NULL if there is none. */
static const void *find_symbol(struct binary binary, const char *entry, const char *suffix) {
    char name[256];
    snprintf(name, sizeof name, "%s%s", entry, suffix);
    const char *file = binary.data;
    const Elf64_Ehdr *header = binary.data;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff), *table = sections;
    while (table < sections + header->e_shnum && table->sh_type != SHT_SYMTAB)
        table++;
    if (table == sections + header->e_shnum)
        return NULL;
    const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);
    for (size_t at = 0; at < table->sh_size / sizeof *symbols; at++) {
        if (strcmp(file + sections[table->sh_link].sh_offset + symbols[at].st_name, name) == 0) {
            const Elf64_Shdr *home = &sections[symbols[at].st_shndx];
            return file + home->sh_offset + (symbols[at].st_value - home->sh_addr);
        }
    }
    return NULL;
}

/* The number just before the first place where `text` has these words, or -1. */
static int number_before(const char *text, const char *words) {
    const char *start = text ? strstr(text, words) : NULL;
    if (!start)
        return -1;
    while (start > text && start[-1] != ' ')
        start--;
    return (int)strtol(start, NULL, 10);
}

akd_status cubin_needs(struct binary cubin, const char *log, const char *entry, struct needs *needs,
                       struct failure *failure) {
    char heading[256];
    snprintf(heading, sizeof heading, "Function properties for %s\n", entry);
    const char *own = strstr(log, heading);
    /* The variable that the CUDA driver reads. */
    const int *shared_bytes = find_symbol(cubin, entry, "_shared_bytes");
    *needs = (struct needs){.warp_width = 32,
                            .registers = number_before(own, " registers"),
                            .shared_bytes = shared_bytes ? *shared_bytes : 0,
                            .stack_bytes = number_before(own, " bytes stack frame"),
                            .spilled_bytes = number_before(own, " bytes spill stores")};
    if (needs->registers <= 0 || needs->shared_bytes <= 0 || needs->stack_bytes < 0 ||
        needs->spilled_bytes < 0)
        return fail(failure, AKD_NO_DEVICE, "the cubin or its log does not describe %s", entry);
    return AKD_OK;
}

akd_status code_object_needs(struct binary object, const char *entry, struct needs *needs,
                             struct failure *failure) {
    enum {
        WAVEFRONT_SIZE_32 = 1 << 10
    };
    /* The kernel descriptor of LLVM's AMDGPU back end. */
    const struct {
        int shared_bytes, stack_bytes;
        char between[48];
        uint16_t properties;
    } *kernel = find_symbol(object, entry, ".kd");
    if (!kernel)
        return fail(failure, AKD_NO_DEVICE, "the code object does not describe %s", entry);
    *needs = (struct needs){.warp_width = kernel->properties & WAVEFRONT_SIZE_32 ? 32 : 64,
                            .shared_bytes = kernel->shared_bytes,
                            .stack_bytes = kernel->stack_bytes};
    return AKD_OK;
}

akd_status ptx_needs(struct binary ptx, const char *entry, struct needs *needs,
                     struct failure *failure) {
    char name[256];
    snprintf(name, sizeof name, ".entry %s(", entry);
    if (!strstr(ptx.data, name))
        return fail(failure, AKD_NO_DEVICE, "the PTX has no %s", entry);
    /* It is left out of a kernel that does not use it. */
    int length = snprintf(name, sizeof name, " %s_$_dialect_shared[", entry);
    const char *shared = strstr(ptx.data, name);
    *needs = (struct needs){.shared_bytes = shared ? (int)strtol(shared + length, NULL, 10) : 0};
    return AKD_OK;
}

static int least(int one, int other) {
    return one < other ? one : other;
}

/* As cuda_occupancy.h has it. */
int resident_on_sm_90(struct needs needs, int threads) {
    enum {
        QUARTERS = 4,
        REGISTERS_PER_QUARTER = 16384,
        REGISTER_UNIT = 256,
        SHARED_BYTES = 228 << 10,
        SHARED_UNIT = 128,
        RESERVED_SHARED_BYTES = 1024,
        BLOCKS = 32,
        WARP = 32
    };
    int warps = QUARTERS * (REGISTERS_PER_QUARTER /
                            (int)round_up((size_t)needs.registers * WARP, REGISTER_UNIT));
    int by_shared = SHARED_BYTES /
                    (int)round_up((size_t)needs.shared_bytes + RESERVED_SHARED_BYTES, SHARED_UNIT);
    return threads * least(least(warps * WARP, SM_90_THREADS) / threads, least(by_shared, BLOCKS));
}
