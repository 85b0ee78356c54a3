/* The machine's GPUs, and each client's view of them.
 *
 * akd does not interpret CUDA_VISIBLE_DEVICES and its like. It has each driver list its cards in a
 * child process that has the client's variables, so that the client gets just the cards and the
 * numbers that the vendor's library would give it. Clients with equal variables share such a view.
 * A card that is in several views is one device, with one worker.
 *
 * A driver is searched when something first needs it, so a daemon that serves only the CPU loads
 * nothing. One that gave no card, or an unusable one, is searched again when it is next needed. */
#ifndef AKD_CARDS_H
#define AKD_CARDS_H

#include "core/task.h"
#include "workers/card_lock.h"
#include "workers/discovery.h"

enum {
    MAX_DRIVERS = 8,
    MAX_CARDS = MAX_DRIVERS * GPU_MAX_DEVICES
};

struct card {
    struct device *device; /* whose id has the number that a process with no variables sees */
    int driver;            /* lower is preferred */
    struct child_environment environment; /* of the latest view in which it was usable */
    struct card_lock lock;
};

/* What one driver offers in one view, in the view's order. */
struct card_listing {
    struct discovery discovery;
    struct card_view *view;
    struct card *cards[GPU_MAX_DEVICES];
    int count;
};

struct card_view {
    LIST_ENTRY(card_view) siblings;
    struct cards *cards;
    struct child_environment environment;
    struct card_listing listings[MAX_DRIVERS];
    bool is_in_use; /* for cards_trim_views */
};

struct cards {
    /* Set before cards_init. */
    uv_loop_t *loop;
    int liveness_pipe; /* -1 in a worker, which has no cards */
    /* Gives the device for a new card, or NULL if memory ran out. */
    struct device *(*open)(struct cards *cards, const char *id, const struct gpu_info *info,
                           struct card *card);
    void (*searched)(struct cards *cards); /* called each time that a listing is complete */

    struct card *all[MAX_CARDS];
    int count, driver_count, searches_running;
    struct card_view own; /* with the daemon's variables alone */
    LIST_HEAD(, card_view) views;
    int view_count;
    bool is_confined; /* the daemon was itself given a list of cards, which no view may go past */
    bool closing;
};

void cards_init(struct cards *cards);
/* Ends the searches. The caller closes the devices, and calls cards_free once the loop has ended.
 */
void cards_close(struct cards *cards);
void cards_free(struct cards *cards);

/* NULL if memory ran out. */
struct card_view *cards_find_view(struct cards *cards, const struct variable_list *variables);
/* Frees the views that are not marked as in use, and clears the marks. */
void cards_trim_views(struct cards *cards);

/* Whether the listing has an answer. If not, starts the search. */
bool listing_search(struct card_listing *listing);
bool view_search_all(struct card_view *view);
/* Searches again if a card is missing or unusable, and the last search is old enough for whoever
 * asks. Says whether a search is now running. The old answer stands meanwhile. */
bool listing_refresh(struct card_listing *listing, enum discovery_urgency urgency);
void view_refresh_all(struct card_view *view, enum discovery_urgency urgency);
bool view_is_being_searched(const struct card_view *view);

/* The card's number in the view, or -1 if it is hidden. */
int view_number_of(const struct card_view *view, const struct card *card);
/* Writes what the view calls the device, which need not be a card. */
void view_name_device(const struct card_view *view, const struct device *device,
                      char name[DEVICE_NAME_SIZE]);

#endif
