/* A stand-in card's memory and modules. */
#include "card.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/dialect/sim_link.h"
#include "gpu/drivers/sim_machine.h"

enum {
    MAX_CARDS = 8,
    MAX_PINS = 1024,
    /* A device address is a card, a slot, and an offset from the middle of the slot's range. It has
     * a high bit that no host address has. */
    OFFSET_BITS = 40
};

#define DEVICE_BIT (UINT64_C(1) << 60)
#define MIDDLE (UINT64_C(1) << (OFFSET_BITS - 1))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct standin_card cards[MAX_CARDS];
static _Thread_local struct standin_card *current;
static struct sim_buffer pins[MAX_PINS]; /* a kernel may use them too */

struct standin_counts *standin_counts(void) {
    static struct standin_counts counts;
    return &counts;
}

/* Keeps those that the variable lists, in its order, up to the first index that is not valid. */
static int apply_list(const char *list, int places[MAX_CARDS], int count) {
    if (!list)
        return count;
    int before[MAX_CARDS], kept = 0;
    memcpy(before, places, sizeof before);
    for (char *end; kept < count; list = end + (*end == ',')) {
        long index = strtol(list, &end, 10);
        if (end == list || index < 0 || index >= count)
            break;
        places[kept++] = before[index];
    }
    return kept;
}

/* Gives each visible card's place on the bus, and counts them. */
static int find_visible(int places[MAX_CARDS]) {
    int count = (int)standin_number("STANDIN_CARDS", 1);
    standin_require(count <= MAX_CARDS, "STANDIN_CARDS must be at most 8");
    bool is_nvidia = *standin_chip() == 's';
    bool is_reversed = is_nvidia && standin_number("STANDIN_LAST_IS_FASTEST", 0) &&
                       strcmp(standin_text("CUDA_DEVICE_ORDER", ""), "PCI_BUS_ID") != 0;
    for (int at = 0; at < MAX_CARDS; at++)
        places[at] = is_reversed ? count - 1 - at : at;
    if (is_nvidia)
        return apply_list(getenv("CUDA_VISIBLE_DEVICES"), places, count);
    count = apply_list(getenv("ROCR_VISIBLE_DEVICES"), places, count);
    return apply_list(getenv("HIP_VISIBLE_DEVICES"), places, count);
}

static int place_of(int index) {
    int places[MAX_CARDS];
    return index >= 0 && index < find_visible(places) ? places[index] : 0;
}

int card_count(int *count) {
    *count = find_visible((int[MAX_CARDS]){0});
    if (standin_has_condition("unready"))
        return STANDIN_SYSTEM_NOT_READY;
    return *count > 0 ? 0 : STANDIN_NO_DEVICE;
}

int card_check(int index) {
    int count;
    card_count(&count);
    return index >= 0 && index < count ? 0 : STANDIN_INVALID_DEVICE;
}

static struct gpu_device *open_sim(void) {
    const char *chip = standin_chip();
    int model = strncmp(chip, "gfx9", 4) == 0  ? 1
                : strncmp(chip, "gfx", 3) == 0 ? 3
                : strcmp(chip, "sm_90") == 0   ? 0
                                               : 5;
    struct gpu_device *sim;
    struct failure failure;
    standin_require(sim_driver.open(model, &sim, &failure) == AKD_OK, failure.message);
    return sim;
}

struct standin_card *card_at(int index) {
    pthread_mutex_lock(&lock);
    struct standin_card *card = &cards[index];
    if (!card->sim) {
        card->index = index;
        card->sim = open_sim();
    }
    pthread_mutex_unlock(&lock);
    return card;
}

int card_claim(int index) {
    bool is_exclusive = standin_number("STANDIN_EXCLUSIVE", 0);
    return !is_exclusive || standin_lock_card(place_of(index)) ? 0 : STANDIN_DEVICE_UNAVAILABLE;
}

struct gpu_traits card_traits(void) {
    return card_at(0)->sim->info.traits;
}

size_t card_memory(void) {
    return (size_t)standin_number("STANDIN_MEMORY", 4LL << 30);
}

int card_address(char *text, int size, int index) {
    int offset = standin_number("STANDIN_PARTITIONS", 0) ? 0 : place_of(index);
    snprintf(text, (size_t)size, "0000:%02X:00.0", (*standin_chip() == 's' ? 0x3b : 0xc1) + offset);
    return card_check(index);
}

int card_uuid(char *bytes, size_t size, int index) {
    memset(bytes, 0xa0 + place_of(index), size);
    return card_check(index);
}

const char *card_explain(int code) {
    return code == STANDIN_OUT_OF_MEMORY     ? "out of memory"
           : code == STANDIN_NO_DEVICE       ? "no device is detected"
           : code == STANDIN_NOT_FOUND       ? "named symbol not found"
           : code == STANDIN_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                             : "an error of the stand-in";
}

void card_enter(struct standin_card *card) {
    static atomic_bool is_logged;
    if (card && !atomic_exchange(&is_logged, true))
        standin_log("enter %d", place_of(card->index));
    current = card;
}

struct standin_card *card_current(void) {
    return current;
}

int card_current_index(void) {
    return current ? current->index : -1;
}

struct standin_card *card_lock(void) {
    standin_require(current, "a thread must choose its card before it uses one");
    pthread_mutex_lock(&lock);
    return current;
}

void card_unlock(struct standin_card **card) {
    (void)card;
    pthread_mutex_unlock(&lock);
}

static uint64_t slot_of(const struct standin_card *card, uint64_t address) {
    uint64_t slot =
        ((address ^ DEVICE_BIT) >> OFFSET_BITS) - (uint64_t)card->index * MAX_ALLOCATIONS;
    standin_require(slot < MAX_ALLOCATIONS && card->allocations[slot].memory,
                    "a device address must be in an allocation of the current card");
    return slot;
}

static struct sim_buffer *pin_holding(const void *memory, size_t bytes) {
    for (struct sim_buffer *pin = pins; pin < pins + MAX_PINS; pin++) {
        size_t start = (uintptr_t)memory - (uintptr_t)pin->start;
        if (start < pin->bytes && bytes <= pin->bytes - start)
            return pin;
    }
    return NULL;
}

int card_holding(uint64_t address, int *index) {
    uint64_t slot = (address ^ DEVICE_BIT) >> OFFSET_BITS;
    pthread_mutex_lock(&lock);
    bool is_on_card = slot < (uint64_t)MAX_CARDS * MAX_ALLOCATIONS &&
                      cards[slot / MAX_ALLOCATIONS].allocations[slot % MAX_ALLOCATIONS].memory;
    bool is_known = is_on_card || pin_holding((void *)(uintptr_t)address, 1);
    pthread_mutex_unlock(&lock);
    *index = is_on_card ? (int)(slot / MAX_ALLOCATIONS) : -1;
    return is_known ? 0 : STANDIN_INVALID_VALUE;
}

struct device_address card_locate(const struct standin_card *card, uint64_t address, size_t bytes) {
    struct sim_buffer *pin =
        address & DEVICE_BIT ? NULL : pin_holding((void *)(uintptr_t)address, 1);
    if (pin && !bytes)
        return (struct device_address){pin, (int64_t)(address - (uintptr_t)pin->start)};
    const struct card_allocation *allocation = &card->allocations[slot_of(card, address)];
    uint64_t offset = address % (2 * MIDDLE) - MIDDLE;
    standin_require(!bytes || (offset < allocation->bytes && bytes <= allocation->bytes - offset),
                    "a copy or fill must stay within its allocation");
    return (struct device_address){allocation->memory, (int64_t)offset};
}

int card_take_memory(struct standin_card *card, uint64_t *address, size_t bytes) {
    size_t slot = 0;
    while (slot < MAX_ALLOCATIONS && card->allocations[slot].memory)
        slot++;
    void *memory;
    if (slot == MAX_ALLOCATIONS || bytes > card_memory() - card->used_bytes ||
        standin_has_condition("full") ||
        sim_driver.allocate(card->sim, MEMORY_DEVICE, bytes, &memory, &(struct failure){0}) !=
            AKD_OK)
        return STANDIN_OUT_OF_MEMORY;
    sim_driver.recycle(card->sim, memory, bytes);
    card->allocations[slot] = (struct card_allocation){memory, bytes};
    card->used_bytes += bytes;
    *address =
        DEVICE_BIT | ((uint64_t)card->index * MAX_ALLOCATIONS + slot) << OFFSET_BITS | MIDDLE;
    return 0;
}

static void note_allocation(const struct standin_card *card) {
    card_refuse_capture(card);
    standin_counts()->allocations++;
}

int card_allocate(uint64_t *address, size_t bytes) {
    CARD_CALL;
    note_allocation(card);
    standin_log("allocate %zu", bytes);
    return card_take_memory(card, address, bytes);
}

void card_give_memory(struct standin_card *card, uint64_t address) {
    struct card_allocation *allocation = &card->allocations[slot_of(card, address)];
    standin_require(card_locate(card, address, 0).offset == 0, "memory is freed by its start");
    sim_driver.release(card->sim, MEMORY_DEVICE, allocation->memory);
    card->used_bytes -= allocation->bytes;
    allocation->memory = NULL;
}

/* What is freed after a context is lost is freed all the same, so that a leak is the driver's. */
int card_release(uint64_t address) {
    __attribute__((cleanup(card_unlock))) struct standin_card *card = card_lock();
    card_finish(card);
    card_give_memory(card, address);
    return card->error;
}

bool card_is_pinned(const void *memory, size_t bytes) {
    return pin_holding(memory, bytes);
}

static struct sim_buffer *find_pin(const void *memory) {
    struct sim_buffer *pin = pins;
    while (pin < pins + MAX_PINS && pin->start != memory)
        pin++;
    standin_require(pin < pins + MAX_PINS, "only memory that is pinned can be unpinned");
    return pin;
}

int card_pin(void *memory, size_t bytes) {
    CARD_CALL;
    standin_log("pin %zu", bytes);
    standin_require(!card_is_pinned(memory, 1), "memory is pinned only once");
    if (getenv("STANDIN_NO_PINNING"))
        return STANDIN_NOT_SUPPORTED;
    *find_pin(NULL) = (struct sim_buffer){memory, bytes};
    return 0;
}

int card_unpin(void *memory) {
    __attribute__((cleanup(card_unlock))) struct standin_card *card = card_lock();
    card_finish(card);
    *find_pin(memory) = (struct sim_buffer){0};
    return card->error;
}

int card_allocate_host(void **memory, size_t bytes) {
    CARD_CALL;
    note_allocation(card);
    standin_log("stage %zu", bytes);
    if (!(*memory = malloc(bytes)))
        return STANDIN_OUT_OF_MEMORY;
    *find_pin(NULL) = (struct sim_buffer){*memory, bytes};
    return 0;
}

int card_release_host(void *memory) {
    int error = card_unpin(memory);
    free(memory);
    return error;
}

int card_load(struct card_module **module, const void *image) {
    CARD_CALL;
    const struct standin_image *header = image;
    if (strncmp(header->magic, STANDIN_MAGIC, sizeof header->magic) != 0)
        return STANDIN_INVALID_IMAGE;
    if (!standin_runs(header->chip))
        return STANDIN_WRONG_CHIP;
    note_allocation(card);
    standin_log("load %s", header->chip);
    struct binary binary = {(void *)header->module, header->bytes};
    void *handle;
    if (sim_driver.load(card->sim, binary, &handle, &(struct failure){0}) != AKD_OK)
        return STANDIN_INVALID_IMAGE;
    standin_require(*module = malloc(sizeof **module), "the host must have memory");
    **module = (struct card_module){card, handle, header, NULL};
    return 0;
}

int card_unload(struct card_module *module) {
    __attribute__((cleanup(card_unlock))) struct standin_card *card = card_lock();
    card_finish(card);
    for (struct card_kernel *kernel; (kernel = module->kernels); free(kernel))
        module->kernels = kernel->next;
    sim_driver.unload(card->sim, module->handle);
    free(module);
    return card->error;
}

int card_find(struct card_kernel **kernel, struct card_module *module, const char *entry) {
    CARD_CALL;
    standin_require(module->card == card, "a module belongs to the card that loaded it");
    standin_require(strcmp(module->image->magic, STANDIN_MAGIC) == 0,
                    "an image must last as long as its module");
    /* sim refuses a kernel that is too large, but gives it; here it is for the driver to refuse. */
    void *handle;
    sim_driver.find(card->sim, module->handle, entry, 0, &handle, &(struct failure){0});
    const struct sim_kernel *found = handle;
    if (!found)
        return STANDIN_NOT_FOUND;
    for (*kernel = module->kernels; *kernel; *kernel = (*kernel)->next)
        if ((*kernel)->handle == handle)
            return 0;
    standin_require(*kernel = malloc(sizeof **kernel), "the host must have memory");
    **kernel = (struct card_kernel){module->kernels,     module, handle, found->threads,
                                    found->shared_bytes, 0};
    module->kernels = *kernel;
    return 0;
}
