#include "schedule/cards.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "container.h"
#include "core/log.h"

/* Each is a process that loads a vendor's libraries. */
enum {
    MAX_SEARCHES = 16
};

static int driver_of(const struct card_listing *listing) {
    return (int)(listing - listing->view->listings);
}

int view_number_of(const struct card_view *view, const struct card *card) {
    const struct card_listing *listing = &view->listings[card->driver];
    for (int number = 0; number < listing->count; number++)
        if (listing->cards[number] == card)
            return number;
    return -1;
}

void view_name_device(const struct card_view *view, const struct device *device,
                      char name[DEVICE_NAME_SIZE]) {
    memcpy(name, device->id, DEVICE_NAME_SIZE);
    int number = device->card ? view_number_of(view, device->card) : -1;
    if (number >= 0)
        snprintf(name, DEVICE_NAME_SIZE, "%s:%d", gpu_driver_name(device->card->driver), number);
}

/* ---- Searches ---- */

static bool is_same_card(const struct gpu_info *one, const struct gpu_info *other) {
    return strcmp(one->serial, other->serial) == 0 &&
           strcmp(one->bus_address, other->bus_address) == 0 &&
           (one->serial[0] || strcmp(one->name, other->name) == 0);
}

/* Cards that nothing tells apart are matched in order. */
static struct card *find_card(const struct card_listing *listing, const struct gpu_info *info) {
    const struct cards *cards = listing->view->cards;
    for (int at = 0; at < cards->count; at++) {
        struct card *card = cards->all[at];
        if (card->driver == driver_of(listing) && is_same_card(&card->device->info, info) &&
            view_number_of(listing->view, card) < 0)
            return card;
    }
    return NULL;
}

static struct card *add_card(const struct card_listing *listing, const struct gpu_info *info) {
    struct cards *cards = listing->view->cards;
    int number = 0;
    for (int at = 0; at < cards->count; at++)
        number += cards->all[at]->driver == driver_of(listing);
    char id[DEVICE_NAME_SIZE];
    snprintf(id, sizeof id, "%s:%d", listing->discovery.driver, number);
    struct card *card = cards->count < MAX_CARDS ? calloc(1, sizeof *card) : NULL;
    if (!card || !(card->device = cards->open(cards, id, info, card))) {
        free(card);
        return NULL;
    }
    card->driver = driver_of(listing);
    card->device->card = card;
    TAILQ_INIT(&card->lock);
    log_line("found %s: %s", id, info->name);
    return cards->all[cards->count++] = card;
}

static bool on_found(struct discovery *discovery, int number, const struct gpu_info *found) {
    struct card_listing *listing = CONTAINER_OF(discovery, struct card_listing, discovery);
    const struct card_view *view = listing->view;
    if (view->cards->closing || number > listing->count)
        return true;
    struct gpu_info info = *found;
    /* Such a view may use only what the daemon's own has found. */
    if (view->cards->is_confined && variables_pick_cards(&view->environment.variables))
        snprintf(info.problem, sizeof info.problem, "akd was started with other visible devices");
    struct card *card =
        number < listing->count ? listing->cards[number] : find_card(listing, &info);
    if (card && !is_same_card(&card->device->info, &info))
        return true;
    if (!card && !(card = add_card(listing, &info))) {
        failure_set(&discovery->problem, AKD_NO_MEMORY, "there is no room to list %s:%d",
                    discovery->driver, number);
        return false;
    }
    /* An earlier client's environment may have lacked a compiler, or be gone by now. */
    if (!info.problem[0]) {
        card->device->info = info;
        card->environment = view->environment;
        card->environment.card_number = number;
    }
    listing->cards[number] = card;
    listing->count += number == listing->count;
    return true;
}

static void on_searched(struct discovery *discovery) {
    struct cards *cards = CONTAINER_OF(discovery, struct card_listing, discovery)->view->cards;
    cards->searches_running--;
    cards->searched(cards);
}

static void start_search(struct card_listing *listing) {
    struct cards *cards = listing->view->cards;
    if (cards->searches_running == MAX_SEARCHES || cards->closing)
        return;
    cards->searches_running++;
    discovery_start(&listing->discovery, cards->loop, cards->liveness_pipe);
}

static bool search(struct card_listing *listing) {
    if (listing->discovery.state == DISCOVERY_NEW)
        start_search(listing);
    return listing->discovery.has_ended_once;
}

bool listing_search(struct card_listing *listing) {
    struct card_view *view = listing->view;
    /* Cards get their ids as they are found, which must not depend on who asks first. */
    bool must_wait = listing->discovery.state == DISCOVERY_NEW &&
                     variables_pick_cards(&view->environment.variables) &&
                     !search(&view->cards->own.listings[driver_of(listing)]);
    return !must_wait && search(listing);
}

bool view_search_all(struct card_view *view) {
    bool is_complete = true;
    for (int at = 0; at < view->cards->driver_count; at++)
        is_complete &= listing_search(&view->listings[at]);
    return is_complete;
}

static bool lacks_a_card(const struct card_listing *listing) {
    bool lacks = listing->count == 0 || !listing->discovery.is_complete;
    for (int at = 0; at < listing->count; at++)
        lacks |= listing->cards[at]->device->info.problem[0] != '\0';
    return lacks;
}

bool listing_refresh(struct card_listing *listing, enum discovery_urgency urgency) {
    if (lacks_a_card(listing) && discovery_may_repeat(&listing->discovery, urgency))
        start_search(listing);
    return listing->discovery.state == DISCOVERY_RUNNING;
}

void view_refresh_all(struct card_view *view, enum discovery_urgency urgency) {
    for (int at = 0; at < view->cards->driver_count; at++)
        listing_refresh(&view->listings[at], urgency);
}

bool view_is_being_searched(const struct card_view *view) {
    for (int at = 0; at < view->cards->driver_count; at++)
        if (view->listings[at].discovery.state == DISCOVERY_RUNNING)
            return true;
    return false;
}

/* ---- Views ---- */

/* Its variables have been set, and the rest is zero. */
static void view_init(struct card_view *view, struct cards *cards) {
    view->cards = cards;
    for (int at = 0; at < cards->driver_count; at++)
        view->listings[at] = (struct card_listing){.discovery = {.driver = gpu_driver_name(at),
                                                                 .environment = &view->environment,
                                                                 .found = on_found,
                                                                 .done = on_searched},
                                                   .view = view};
}

struct card_view *cards_find_view(struct cards *cards, const struct variable_list *variables) {
    if (variables->bytes == 0)
        return &cards->own;
    struct card_view *view = LIST_FIRST(&cards->views);
    for (; view; view = LIST_NEXT(view, siblings))
        if (view->environment.variables.bytes == variables->bytes &&
            memcmp(view->environment.variables.text, variables->text, variables->bytes) == 0)
            return view;
    if (!(view = calloc(1, sizeof *view)))
        return NULL;
    view->environment.variables = *variables;
    view_init(view, cards);
    LIST_INSERT_HEAD(&cards->views, view, siblings);
    cards->view_count++;
    return view;
}

void cards_trim_views(struct cards *cards) {
    for (struct card_view *view = LIST_FIRST(&cards->views), *next; view; view = next) {
        next = LIST_NEXT(view, siblings);
        bool is_needed = view->is_in_use || view_is_being_searched(view);
        view->is_in_use = false;
        if (is_needed)
            continue;
        LIST_REMOVE(view, siblings);
        cards->view_count--;
        free(view);
    }
}

void cards_init(struct cards *cards) {
    while (cards->liveness_pipe >= 0 && cards->driver_count < MAX_DRIVERS &&
           gpu_driver_name(cards->driver_count))
        cards->driver_count++;
    for (char **each = environ; each && *each; each++)
        cards->is_confined |= variable_picks_cards(*each);
    view_init(&cards->own, cards);
}

static void abandon_searches(struct card_view *view) {
    for (int at = 0; at < view->cards->driver_count; at++)
        discovery_abandon(&view->listings[at].discovery);
}

void cards_close(struct cards *cards) {
    cards->closing = true;
    abandon_searches(&cards->own);
    for (struct card_view *view = LIST_FIRST(&cards->views); view; view = LIST_NEXT(view, siblings))
        abandon_searches(view);
}

void cards_free(struct cards *cards) {
    cards_trim_views(cards);
    while (cards->count > 0)
        free(cards->all[--cards->count]);
}
