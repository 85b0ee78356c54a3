/* A program that uses CUDA or HIP itself, as AKD_TEST_DRIVER says. Each call fails the test if it
 * cannot do its work. */
#ifndef AKD_TEST_CALLER_H
#define AKD_TEST_CALLER_H

#include <akd.h>

#include "../standin/counts_of_calls.h"
#include "test.h"

#define assert_done(call) ck_assert_msg((call) == AKD_OK, "%s", akd_last_error())

const char *caller_driver(void);
/* Such as "cuda:1". It lasts until the next call. */
const char *caller_card_name(int card);

/* The rest act on the card that was last entered. */
void caller_enter(int card);
/* -1 if there is no context. */
int caller_current_card(void);
/* HIP's, which must never be one of akd's making. It is 0 for CUDA. */
int caller_last_error(void);

void *caller_new_stream(void);
void caller_wait(void *stream);

void *caller_allocate(size_t bytes);
void *caller_allocate_pinned(size_t bytes);
/* Enqueues the copy of what `from` holds now, and does not wait. */
void caller_upload(void *to, const void *from, size_t bytes, void *stream);
void *caller_copy_of(const void *from, size_t bytes, void *stream);
/* Waits for that stream alone. */
void caller_download(void *to, const void *from, size_t bytes, void *stream);

void caller_begin_capture(void *stream);
/* Gives a graph that is ready to be launched. */
void *caller_end_capture(void *stream);
void caller_replay(void *graph, void *stream);
/* On a stand-in, a graph is its own executable. */
void caller_destroy_graph(void *graph);

/* The calls that the stand-in has had since this was last asked. */
struct standin_counts caller_take_counts(void);

#endif
